// What the console calls the values of filters, and the changes that they select.

import { get } from "../../lib/api.js";
import { fill, h, notice } from "../../lib/dom.js";
import { assetLink } from "../../lib/links.js";
import { badge, table, time } from "../../lib/widgets.js";

/** By argument: the values to choose from, each with its label. */
export const CHOICES = {
  changeKindList: {
    failedRun: "Failed runs",
    failedTest: "Failed tests",
    late: "Lateness",
    schemaChange: "Schema changes",
    dropped: "Dropped datasets",
    recovery: "Recoveries",
    successfulRun: "Successful runs",
  },
  pipelineStateList: { Failed: "FAIL or ABORT", Successful: "COMPLETE" },
  sourceList: { table: "Datasets", pipeline: "Jobs", lineageEvent: "Failed events" },
  eventTypeList: { entityCreated: "Created", entityUpdated: "Updated", entityDeleted: "Dropped", entityRestored: "Restored" },
  fieldChangeList: {
    columns: "Columns",
    description: "Description",
    tags: "Tags",
    owners: "Owners",
    upstream: "Upstream",
    downstream: "Downstream",
    pipelineStatus: "Run result",
    failedTest: "Failed test",
    late: "Lateness",
  },
};

const ASSET_ID = /^asset-[0-9a-f]{32}$/;

export const labelOf = (argument, value) => new Map(Object.entries(CHOICES[argument] ?? {})).get(value) ?? value;

/** Gives a function that shows a value. An asset's id turns into its name, which is asked for once. */
export function valueLabels(signal) {
  const assets = new Map();
  return (argument, value) => {
    const label = h("span", null, labelOf(argument, value));
    if (ASSET_ID.test(value)) {
      if (!assets.has(value)) assets.set(value, get(`assets/${value}`, {}, { signal }).catch(() => assets.delete(value) && null));
      assets.get(value).then((asset) => asset && fill(label, assetLink(asset)));
    }
    return label;
  };
}

export const warningNotices = (warnings, titleOf) =>
  (warnings ?? []).map(({ path, message }) => notice("warn", h("strong", null, `${titleOf(path)}: `), message));

const EVENT_TYPES = { entityCreated: "created", entityDeleted: "dropped", entityRestored: "restored" };
const PROBLEMS = { failedTest: ["failed test", "bad"], late: ["late", "warn"] };

export function changeOf({ eventType, entityType, changeDescription }) {
  if (entityType === "lineageEvent") return badge("failed event", "bad");
  const { fieldsAdded = [], fieldsUpdated = [], fieldsDeleted = [] } = changeDescription ?? {};
  const marks = new Map(EVENT_TYPES[eventType] && [[EVENT_TYPES[eventType], ""]]);
  for (const { name, newValue } of [...fieldsAdded, ...fieldsUpdated, ...fieldsDeleted]) {
    if (name === "pipelineStatus") marks.set(...(newValue.executionStatus === "Failed" ? ["failed run", "bad"] : ["successful run", "ok"]));
    else if (PROBLEMS[name]) marks.set(...(newValue ? PROBLEMS[name] : [`no longer: ${PROBLEMS[name][0]}`, "ok"]));
    else if (name !== "deleted") marks.set(`${name.split(".").at(-1)} changed`, "");
  }
  return h("span", { class: "row" }, [...marks].map(([text, tone]) => badge(text, tone)));
}

export function entityOf(event) {
  const whole = h("pre", { class: "change-event" }, JSON.stringify(event, null, 2));
  const name = h("summary", { title: event.entityFullyQualifiedName }, JSON.parse(event.entity).name ?? event.entityFullyQualifiedName);
  return h("details", null, name, whole);
}

const CHANGE_COLUMNS = [
  ["Changed (UTC)", ({ timestamp }) => time(timestamp), "tight"],
  ["Change", changeOf],
  ["Of", entityOf],
];

export function changesTable(events) {
  const element = table(CHANGE_COLUMNS, events);
  element.querySelector("table").classList.add("wide"); // a phone has no room for a name beside the other two
  return element;
}
