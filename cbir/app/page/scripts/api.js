/** The server said no, or is gone. Its message is for the person to read. */
export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export async function request(method, path, body) {
  const isFile = body instanceof Blob;
  let response;
  try {
    response = await fetch(`/api${path}`, {
      method,
      headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json" },
      body: isFile ? body : JSON.stringify(body),
    });
  } catch {
    throw new Refusal("the server is not answering; is `cbir serve` still running?");
  }
  const reply = await response.json();
  if (!response.ok) throw new Refusal(reply.error, response.status);
  return reply;
}

export const get = (path, query) => request("GET", query ? `${path}?${new URLSearchParams(query)}` : path);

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
