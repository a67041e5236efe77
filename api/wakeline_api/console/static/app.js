// The shell: shows the view that the address names, once there is a token.

import { confirmed } from "./lib/actions.js";
import { currentUser, may, onSignedOut, resume, signIn, signOut } from "./lib/api.js";
import { empty, errorState, fill, h, loading } from "./lib/dom.js";
import { dropAllDrafts, hasDrafts } from "./lib/drafts.js";
import { currentRoute, navigate, onNavigation } from "./lib/router.js";
import { signInForm } from "./lib/sign-in.js";

const VIEWS = new Map([
  ["problems", "Problems"],
  ["catalog", "Catalog"],
  ["lineage", "Lineage"],
  ["overview", "Overview"],
  ["events", "Events"],
  ["failures", "Failures"],
  ["subscriptions", "Subscriptions"],
  ["reference", "API"],
]);
// Views that links lead to, and that the navigation does not list.
const PAGES = new Map([
  ["datasets", "Dataset"],
  ["jobs", "Job"],
  ["runs", "Run"],
  ["impact", "Impact"],
]);

// Whoever only uses the data starts with its problems, and an operator with the service's.
const firstView = () => (may("read") ? "overview" : "problems");
const accessLabel = () => (may("admin") ? "admin" : may("read") ? "read only" : "browse");

const main = document.getElementById("main");
let showing = new AbortController();

function begin(view) {
  showing.abort();
  showing = new AbortController();
  const user = currentUser();
  const links = [...VIEWS].map(([name, label]) =>
    h("a", { href: `#/${name}`, "aria-current": name === view ? "page" : null }, label),
  );
  fill(document.getElementById("views"), user && links);
  fill(
    document.getElementById("account"),
    user && [
      h("span", { class: "muted subject" }, user.subject),
      h("span", { class: "badge" }, accessLabel()),
      h("button", { class: "quiet", onclick: leave }, "Sign out"),
    ],
  );
  document.title = `${VIEWS.get(view) ?? PAGES.get(view) ?? (user ? "Not found" : "Sign in")} · wakeline`;
  return showing.signal;
}

/** An expired token keeps the drafts. Signing out must leave nothing for the browser's next user. */
async function leave() {
  if (hasDrafts() && !(await confirmed("Sign out?", "The edits that you have not sent are discarded.", "Sign out"))) return;
  dropAllDrafts();
  signOut();
}

function showSignIn(reason) {
  begin(null);
  fill(main, signInForm(reason, show));
  main.querySelector("input").focus();
}

/** A link's token leaves the address bar and the history before anything else happens. */
function takeTokenFromAddress() {
  if (!location.hash.startsWith("#token=")) return null;
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  navigate("#/", { replace: true, render: false });
  return token;
}

async function show() {
  const token = takeTokenFromAddress();
  try {
    await (token ? signIn(token) : resume());
  } catch (error) {
    if (error.isRefusal) return showSignIn(error.message);
    begin(null);
    return fill(main, errorState(error, show));
  }
  if (!currentUser()) return showSignIn();

  if (!currentRoute().view) navigate(`#/${firstView()}`, { replace: true, render: false });
  const { view, parts, params } = currentRoute();
  const focused = document.activeElement;
  const focusedId = main.contains(focused) ? focused.id : "";
  const signal = begin(view);
  const root = h("div", { class: "view", "data-view": view });
  const waiting = loading();
  fill(main, root, waiting);
  window.scrollTo(0, 0);
  try {
    if (VIEWS.has(view) || PAGES.has(view)) {
      const { render } = await import(`./views/${view}.js`);
      await render(root, { parts, params, signal });
    } else {
      fill(root, empty("There is no such page", h("a", { href: "#/" }, "Go to the first page")));
    }
  } catch (error) {
    if (!signal.aborted) fill(root, errorState(error, show));
  }
  waiting.remove();
  // The control that led here is gone: a keyboard goes on from its successor, or from the top of the view.
  if (!signal.aborted && focused !== document.body && document.activeElement === document.body) {
    (document.getElementById(focusedId || "main") ?? main).focus({ preventScroll: true });
  }
}

document.getElementById("skip").addEventListener("click", () => main.focus());
// The navigation wraps on a narrow screen, and a view that fills the window needs its height.
const topbar = document.querySelector(".topbar");
new ResizeObserver(() => main.style.setProperty("--topbar", `${topbar.offsetHeight}px`)).observe(topbar);
onSignedOut(showSignIn);
onNavigation(show);
show();
