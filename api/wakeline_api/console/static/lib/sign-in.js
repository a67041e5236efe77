import { signIn } from "./api.js";
import { fill, h, notice } from "./dom.js";
import { field } from "./widgets.js";

export function signInForm(reason, onSignedIn) {
  const token = h("input", { type: "password", required: true, autocomplete: "off", placeholder: "eyJ…" });
  const problem = h("div", { class: "slot" }, reason && notice("bad", reason));

  async function submit(event) {
    event.preventDefault();
    try {
      await signIn(token.value);
      onSignedIn();
    } catch (error) {
      const lacksScope = error.status === 403;
      fill(problem, notice("bad", lacksScope ? "The console needs a token with the scope read or browse." : error.message));
    }
  }

  return h(
    "form",
    { class: "panel stack sign-in", onsubmit: submit },
    h("h1", null, "Sign in"),
    h(
      "p",
      { class: "muted" },
      ["Paste a token from ", h("code", null, "wakeline token"), " or from your identity provider, "],
      ["or open the link that ", h("code", null, "wakeline up"), " printed."],
    ),
    problem,
    field("Token", token),
    h("button", { class: "primary" }, "Sign in"),
  );
}
