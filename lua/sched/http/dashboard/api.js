// The server's API. Paths are taken from where the page is, so a proxy may mount it anywhere.

const ROOT = location.origin + location.pathname.replace(/\/[^/]*$/, "");
const PATIENCE_MS = 10000;

export const link = (path) => ROOT + path;

async function call(path, options) {
  let response;
  try {
    response = await fetch(link(path), { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  } catch {
    throw new Error("the server does not answer");
  }
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `the server answered ${response.status}`);
}

export const get = (path) => call(path);
export const post = (path, body) => call(path, { method: "POST", body });

let stream = null;
let followed = "";

// Calls `changed` with each new state of these jobs, in place of those followed before. They share
// one stream, because a browser has only six connections to a server.
export function follow(ids, changed) {
  const wanted = [...ids].sort().join(",");
  if (wanted === followed) return;
  stream?.close();
  followed = wanted;
  if (!wanted) return;
  stream = new EventSource(link(`/events?jobs=${wanted}`));
  stream.onmessage = (event) => changed(JSON.parse(event.data));
  stream.onerror = () => follow([]);
}
