// Creates a subscription, and tries its destination first if asked.

import { get, may, send } from "../../lib/api.js";
import { empty, fill, h, notice } from "../../lib/dom.js";
import { href, navigate } from "../../lib/router.js";
import { field, pageHead, panel, select } from "../../lib/widgets.js";
import { ruleEditor } from "./rules.js";
import { RESOURCE_NAMES, SUBSCRIPTIONS } from "./status.js";

const TYPES = ["Webhook", "Slack", ["MsTeams", "Microsoft Teams"], ["GChat", "Google Chat"]];

export async function renderForm(root, signal) {
  if (!may("admin")) return fill(root, empty("This needs an admin token", "Sign in with one to create a subscription."));
  const [notifications, observations] = await Promise.all(
    ["notification", "observability"].map(async (kind) => (await get(`${SUBSCRIPTIONS}/${kind}/resources`, {}, { signal })).data),
  );
  const name = h("input", { required: true, maxlength: 256, placeholder: "table-changes" });
  const resource = select({ onchange: offerRules }, Object.entries(RESOURCE_NAMES));
  const type = select({}, TYPES);
  const endpoint = h("input", { type: "url", required: true, placeholder: "https://hooks.example.com/lineage" });
  const secret = h("input", { type: "password", autocomplete: "new-password" });
  const rules = ruleEditor();
  const [tried, refused] = [h("div", { class: "slot" }), h("div", { class: "slot" })];
  let isBusy = false;

  function offerRules() {
    const chosen = (resources) => resources.find((each) => each.name === resource.value);
    rules.offer(chosen(notifications).supportedFilters, chosen(observations)?.supportedActions ?? []);
  }

  function destinations() {
    const config = { endpoint: endpoint.value, secretKey: secret.value || undefined };
    return [{ category: "External", type: type.value, config }];
  }

  async function attempt(slot, doing, action) {
    if (isBusy) return;
    isBusy = true;
    fill(slot, notice("info", doing));
    try {
      await action();
    } catch (error) {
      fill(slot, notice("bad", error.message));
    }
    isBusy = false;
  }

  async function test() {
    const [{ statusDetails: result }] = await send("POST", `${SUBSCRIPTIONS}/testDestination`, { destinations: destinations() });
    if (result.status !== "Success") throw new Error(`The test failed. ${result.reason}`);
    fill(tried, notice("ok", `The test message arrived: the receiver answered ${result.statusCode}.`));
  }

  async function create() {
    const input = rules.input();
    const { id } = await send("POST", SUBSCRIPTIONS, {
      name: name.value,
      alertType: input.actions.length ? "Observability" : "Notification",
      resources: [resource.value],
      input,
      destinations: destinations(),
    });
    if (!signal.aborted) navigate(href(["subscriptions", id]));
  }

  const onsubmit = (event) => {
    event.preventDefault();
    attempt(refused, "Saving…", create);
  };
  const onTest = () => endpoint.reportValidity() && attempt(tried, "Sending a test message…", test);
  const pair = (...fields) => h("div", { class: "pair" }, fields);
  offerRules();
  fill(
    root,
    h(
      "form",
      { class: "stack subscription-form", onsubmit },
      pageHead("New subscription", "It starts with the next change, and sends those that pass every filter."),
      panel("What to send", h("div", { class: "stack" }, pair(field("Name", name), field("About", resource)), rules.element)),
      panel(
        "Where to send it",
        h(
          "div",
          { class: "stack" },
          pair(field("Endpoint", endpoint), field("Type", type)),
          pair(field("Signing secret (optional)", secret), h("button", { type: "button", onclick: onTest }, "Send a test")),
          tried,
        ),
      ),
      refused,
      h(
        "div",
        { class: "row" },
        h("button", { class: "primary" }, "Create subscription"),
        h("a", { class: "button quiet", href: href("subscriptions") }, "Cancel"),
      ),
    ),
  );
}
