export const NO_TOKEN = 401;
export const NOT_FOUND = 404;
export const STALE = 409;

/** The server said no, or is gone. Its message is for the person to read. */
export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
    this.mayPass = [0, NO_TOKEN, 503].includes(status); // the server is away, or has just restarted
  }
}

// Unlike a cookie, what is stored here belongs to this port alone.
const token = () => localStorage.getItem("token") ?? "";

/** Takes the token out of the address, where it could be seen or copied. */
export function takeToken() {
  const given = new URLSearchParams(location.search).get("token");
  if (given) localStorage.setItem("token", given);
  history.replaceState(null, "", `/${location.hash}`);
}

/** For a picture or a download, whose request can carry no header. The address opens nothing else. */
export async function addressOf(path, query = {}) {
  const bytes = (text) => new TextEncoder().encode(text);
  const key = await crypto.subtle.importKey("raw", bytes(token()), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(`/api${path}`)));
  return `/api${path}?${new URLSearchParams({ ...query, signature: btoa(String.fromCharCode(...signed)) })}`;
}

export async function request(method, path, body) {
  const isFile = body instanceof Blob;
  let response, reply;
  try {
    response = await fetch(`/api${path}`, {
      method,
      headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json", Authorization: `Bearer ${token()}` },
      body: isFile ? body : JSON.stringify(body),
    });
    reply = await response.json();
  } catch {
    throw new Refusal("the server is not answering; is `cbir serve` still running?");
  }
  if (!response.ok) throw new Refusal(reply.error, response.status);
  return reply;
}

export const get = (path, query) => request("GET", query ? `${path}?${new URLSearchParams(query)}` : path);

/** The browser would save a refusal as a file, so the server is first asked if it has one. */
export async function downloadFrom(address) {
  const { pathname, search } = new URL(address, location.href);
  await request("GET", `${pathname.replace("/api", "")}${search}&check=true`);
  Object.assign(document.createElement("a"), { href: address, download: "" }).click();
}

/** Never runs `work` twice at once. Calls made meanwhile become one more run. */
export function coalesced(work) {
  let running = null;
  let again = false;
  async function run() {
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    if (!running) running = Promise.resolve().then(run);
    return running;
  };
}
