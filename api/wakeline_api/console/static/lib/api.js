// Calls the API with the signed-in token. A path without a leading slash is under /api/v1/openlineage.

import { queryString } from "./router.js";

const TOKEN_KEY = "wakeline.token";
const TIMEOUT_MS = 60_000;

let session = null;
let signedOut = () => {};

export class ApiError extends Error {
  /** `isOutage` means that the same request may well succeed later. */
  constructor(status, message, problems = [], isOutage = false) {
    super([message, ...problems.filter((each) => !message.includes(each.message)).map(problemText)].join("\n"));
    this.isOutage = isOutage;
    this.status = status;
    this.problems = problems;
    this.isRefusal = status === 401 || status === 403;
  }
}

const problemText = ({ path, message }) => (path ? `${path}: ${message}` : message);

export const currentUser = () => session?.user ?? null;
export const may = (scope) => Boolean(session?.user.scopes.some((held) => held === scope || held === "admin"));

export function onSignedOut(callback) {
  signedOut = callback;
}

export async function signIn(pasted) {
  const token = pasted.trim().replace(/^Bearer\s+/i, "");
  if (!/^[\w.-]+$/.test(token)) throw new ApiError(401, "That is not a token. Paste the whole of it, without quotes.");
  // The API says what a token may do: a provider's roles cannot be read off the token itself.
  const user = await (await request("GET", "me", { token })).json();
  session = { token, user };
  localStorage.setItem(TOKEN_KEY, token);
}

/** Signs in with the token that this browser remembers, if any. */
export async function resume() {
  const token = localStorage.getItem(TOKEN_KEY);
  if (session || !token) return;
  try {
    await signIn(token);
  } catch (error) {
    if (error.isRefusal) localStorage.removeItem(TOKEN_KEY);
    throw error;
  }
}

export function signOut(reason) {
  session = null;
  localStorage.removeItem(TOKEN_KEY);
  signedOut(reason);
}

// Signing out in one tab signs out the others.
window.addEventListener("storage", (change) => {
  if (change.key === TOKEN_KEY && !change.newValue && session) signOut();
});

export async function get(path, params, { signal } = {}) {
  return (await request("GET", path + queryString(params), { signal })).json();
}

export async function getBytes(path, { signal } = {}) {
  return (await request("GET", path, { signal })).arrayBuffer();
}

/** A string is sent as it is, so that JSON which a user wrote keeps the digits of its numbers. */
export async function send(method, path, body) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const reply = await (await request(method, path, { body: text })).text();
  return reply ? JSON.parse(reply) : null;
}

async function request(method, path, { token = session?.token, body, signal }) {
  const headers = {};
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body !== undefined) headers["Content-Type"] = method === "PATCH" ? "application/json-patch+json" : "application/json";
  // Relative, so that the console also works under a proxy's prefix.
  const url = path.startsWith("/") ? `.${path}` : `api/v1/openlineage/${path}`;
  const limits = [AbortSignal.timeout(TIMEOUT_MS), signal].filter(Boolean);
  let response;
  try {
    response = await fetch(url, { method, headers, body, signal: AbortSignal.any(limits) });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError(0, "The API does not answer. Check that it runs and that you are online.", [], true);
  }
  if (response.ok) return response;
  const reply = await response.json().catch(() => null);
  const message = reply?.message ?? `The API answered ${response.status}.`;
  if (response.status === 401 && token && token === session?.token) signOut(message);
  // A proxy in front of a stopped API answers in its own format. A query that is too slow has no Retry-After.
  const isOutage = response.status >= 502 && (!reply?.message || response.headers.has("Retry-After"));
  throw new ApiError(response.status, message, reply?.validationErrors, isOutage);
}
