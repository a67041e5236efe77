// The time that a page about lineage shows: reading it from the address, choosing it, and saying which it is.

import { fill, h, notice } from "./dom.js";
import { field, time } from "./widgets.js";

const TYPING_PAUSE_MS = 600;
// An unescaped "+" reaches us as a space.
const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:[.,](\d+))?(?:Z|([-+ ]\d\d):?(\d\d)?)?)?$/i;

/**
 * The address's `asOf` in UTC, or "" for now. A date alone is its midnight, and a time without an offset is in UTC.
 * Anything else throws, since today's answer must not pass for the past's.
 */
export function asOfIn(params) {
  const text = (params.get("asOf") ?? "").trim();
  if (!text) return "";
  const [, day, minute = "00:00", second = ":00", fraction, hours = "+00", minutes = "00"] = ISO_8601.exec(text) ?? [];
  const moment = new Date(`${day}T${minute}${second}${hours.replace(" ", "+")}:${minutes}`);
  // Date reads 30 February as a day in March.
  if (Number.isNaN(moment.getTime()) || !new Date(day).toISOString().startsWith(day)) {
    throw new Error(`The link's asOf, "${text}", is not a time. Write it as 2026-03-01 or 2026-03-01T09:30:00+02:00.`);
  }
  return moment.toISOString().replace(".000", fraction ? `.${fraction}` : "");
}

/** Calls `choose` with a time in UTC, or "" for now. A page that is not redrawn calls `show` with its new time. */
export function asOfControl(asOf, choose) {
  const input = h("input", { id: "as-of", type: "datetime-local", max: "9999-12-31T23:59", onchange: chooseSoon, onblur: check, onkeyup: check });
  const hint = h("small", { class: "field-error slot", role: "status" });
  let pause;

  // A date without its time fires no change, and would stand above the answer for another time.
  function check({ type, key }) {
    if (!input.validity.badInput) fill(hint);
    else if (type === "blur" || key === "Enter") fill(hint, "Not applied: give a date and a time.");
  }

  // Each digit of a year is a change, so a time is taken once the typing rests.
  function chooseSoon(change) {
    check(change);
    clearTimeout(pause);
    pause = setTimeout(() => {
      if (input.isConnected && !input.validity.badInput) choose(input.value && `${input.value.slice(0, 16)}:00Z`);
    }, TYPING_PAUSE_MS);
  }

  function show(shown) {
    if (input.value !== shown.slice(0, 16)) input.value = shown.slice(0, 16);
  }

  show(asOf);
  return Object.assign(field("As of (UTC)", [input, hint]), { show });
}

/** Nothing for now. */
export function asOfNotice(asOf, choose) {
  if (!asOf) return null;
  const back = h("button", { onclick: () => choose("") }, "Back to now");
  return notice("info", h("div", { class: "row apart" }, h("span", null, "Lineage as it was at ", time(asOf), " UTC."), back));
}
