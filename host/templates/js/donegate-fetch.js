// fetch(), over the host's `send-all`. Calls that are made together go out together, and their
// answers come in the order of the calls, so that a replay gives the same findings.

/** @import * as http from "donegate:probe/http@1.1.0" */
/** @typedef {(requests: http.Request[]) => (http.Response | Error)[]} SendAll */

const MAX_REDIRECTS = 20;
/** What the host holds at once is bounded by the probe's memory. */
const MAX_BATCH = 128;
const REDIRECTS = [301, 302, 303, 307, 308];
const WITHOUT_BODY = [204, 205, 304];
const SET_BY_HOST = ["content-length", "transfer-encoding"];
const CREDENTIALS = ["authorization", "cookie", "host", "proxy-authorization"];

/**
 * @param {SendAll} sendAll
 * @returns {typeof fetch}
 */
export function fetchOver(sendAll) {
  const send = batching(sendAll);
  return async (input, init = {}) => {
    const earlier = input instanceof Request ? input : undefined;
    const { redirect = earlier?.redirect ?? "follow", signal = earlier?.signal } = init;
    let request = await firstHop(input, init);
    for (let hops = 0; ; hops++) {
      signal?.throwIfAborted();
      const answer = await send(request);
      signal?.throwIfAborted();
      const location = answer.headers.find(({ name }) => name === "location")?.value;
      if (location === undefined || !REDIRECTS.includes(answer.status) || redirect === "manual") {
        return response(answer, request.url, hops > 0);
      }
      if (redirect === "error") throw new TypeError(`${request.url} redirects to ${location}`);
      if (hops === MAX_REDIRECTS) throw new TypeError(`${request.url} redirects more than ${MAX_REDIRECTS} times`);
      request = nextHop(request, answer.status, new URL(location, request.url));
    }
  };
}

/**
 * @param {SendAll} sendAll
 * @returns {(request: http.Request) => Promise<http.Response>}
 */
function batching(sendAll) {
  /** @type {{ request: http.Request, resolve: (answer: http.Response) => void, reject: (why: Error) => void }[]} */
  const waiting = [];
  const flush = () => {
    const batch = waiting.splice(0, MAX_BATCH);
    if (waiting.length > 0) setTimeout(flush);
    const answers = sendAll(batch.map(({ request }) => request));
    // The timers that ran out meanwhile go first, so that a timeout is not missed.
    setTimeout(() =>
      answers.forEach((answer, index) => {
        if (answer instanceof Error) batch[index].reject(new TypeError(answer.message, { cause: answer }));
        else batch[index].resolve(answer);
      }),
    );
  };
  return (request) =>
    new Promise((resolve, reject) => {
      // A timer fires once the probe has nothing else to do.
      if (waiting.push({ request, resolve, reject }) === 1) setTimeout(flush);
    });
}

/**
 * @param {RequestInfo | URL} input
 * @param {RequestInit} init
 * @returns {Promise<http.Request>}
 */
async function firstHop(input, { method, headers, body }) {
  const earlier = input instanceof Request ? input : undefined;
  const sent = new Headers(headers ?? earlier?.headers);
  // It knows each kind of body, and its media type.
  const encoded = body === undefined || body === null ? undefined : new Response(body);
  const type = encoded?.headers.get("content-type");
  if (type && !sent.has("content-type")) sent.set("content-type", type);
  const source = encoded ?? (earlier?.body ? earlier : undefined);
  return {
    method: (method ?? earlier?.method ?? "GET").toUpperCase(),
    url: withoutFragment(new URL(earlier?.url ?? String(input))),
    headers: without(SET_BY_HOST, Array.from(sent, ([name, value]) => ({ name, value }))),
    body: new Uint8Array(source ? await source.arrayBuffer() : []),
    keepBody: true,
  };
}

/**
 * @param {http.Request} request
 * @param {number} status
 * @param {URL} to
 * @returns {http.Request}
 */
function nextHop(request, status, to) {
  const isSameOrigin = to.origin === new URL(request.url).origin;
  const next = { ...request, url: withoutFragment(to), headers: without(isSameOrigin ? [] : CREDENTIALS, request.headers) };
  const becomesGet = status === 303 ? request.method !== "HEAD" : status < 303 && request.method === "POST";
  if (!becomesGet) return next;
  const headers = next.headers.filter(({ name }) => !name.startsWith("content-"));
  return { ...next, method: "GET", headers, body: new Uint8Array() };
}

/**
 * @param {http.Response} answer
 * @param {string} url
 * @param {boolean} redirected
 * @returns {Response}
 */
function response(answer, url, redirected) {
  const { status } = answer;
  const headers = new Headers(answer.headers.map(({ name, value }) => [name, latin1(value)]));
  const body = WITHOUT_BODY.includes(status) ? null : /** @type {BodyInit} */ (answer.body);
  // The constructor takes no URL, no status such as 999, and no Set-Cookie.
  const ok = status >= 200 && status < 300;
  const fields = { status, ok, headers, url, redirected, clone: () => response(answer, url, redirected) };
  const properties = Object.entries(fields).map(([name, value]) => [name, { value }]);
  return Object.defineProperties(new Response(body, { headers }), Object.fromEntries(properties));
}

/**
 * A header's value is bytes, one to a character.
 * @param {string} text
 */
function latin1(text) {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}

/** @param {URL} url */
function withoutFragment(url) {
  return url.href.split("#")[0];
}

/**
 * @param {string[]} names
 * @param {http.Header[]} headers
 */
function without(names, headers) {
  return headers.filter(({ name }) => !names.includes(name));
}
