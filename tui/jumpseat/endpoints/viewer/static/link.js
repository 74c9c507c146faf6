// Keeps a socket open to the daemon, finds out why it is not, and opens it again where that can help.

import { isDriving, state, update } from "./state.js";

const ADDRESS = new URL("ws", location.href).href;
const FINAL = ["invalid", "expired", "stopped", "removed", "settings", "shutdown"];
const PASSING = ["private", "crowded"];
const RETRY_MS = { first: 250, longest: 2000 };
const MISSED_BEATS = { silent: 3, dead: 20 };

const handlers = new Map();
let socket = null;
let retryMs = RETRY_MS.first;
let watchdogs = [];
let expiresAt = Infinity;
let inbox = Promise.resolve();
let outbox = Promise.resolve();

// `type` is that of a message, "image" for a picture's bytes, or "closed".
export function on(type, handler) {
  handlers.set(type, [...(handlers.get(type) ?? []), handler]);
}

// Messages go in order, also when one is a promise. None outlives the socket that it was meant for.
export function send(message) {
  const meant = socket;
  outbox = outbox.then(async () => {
    const ready = await message;
    if (ready && meant?.readyState === WebSocket.OPEN) meant.send(JSON.stringify(ready));
  }).catch(reportError);
}

export function give(input) {
  if (isDriving()) send(input);
}

export function sayDrawn() {
  if (socket?.readyState === WebSocket.OPEN) socket.send("drawn");
}

export async function connect() {
  const cause = await refusal();
  if (cause) return fail(cause);
  socket = new WebSocket(ADDRESS.replace(/^http/, "ws"));
  socket.onopen = () => history.state?.claim && send({ type: "resume", claim: history.state.claim });
  socket.onmessage = ({ data }) => inOrder(() => receive(data));
  socket.onclose = ({ reason }) => closed([...FINAL, ...PASSING].includes(reason) ? reason : "lost");
}

async function refusal() {
  try {
    const response = await fetch(ADDRESS);
    return response.ok ? null : (response.headers.get("jumpseat-cause") ?? "unreachable");
  } catch {
    return Date.now() < expiresAt ? "unreachable" : "expired";
  }
}

function inOrder(work) {
  inbox = inbox.then(work).catch(reportError);
}

async function receive(data) {
  const message = data instanceof Blob ? { type: "image", data } : JSON.parse(data);
  if (message.type === "status") heard(message);
  await tell(message);
}

async function tell(message) {
  for (const handler of handlers.get(message.type) ?? []) await handler(message);
}

function heard(status) {
  retryMs = RETRY_MS.first;
  expiresAt = Date.now() + status.secondsLeft * 1000;
  // In the history entry it lasts through a reload, and no other page of this origin can read it.
  if (status.claim?.driver !== history.state?.claim?.driver) history.replaceState({ claim: status.claim }, "");
  const hadControl = Boolean(status.claim);
  update({ status, trouble: null, hadControl, isPersons: status.isPersons, wasPrivate: status.private });

  const beatMs = status.beatSeconds * 1000;
  watchdogs.forEach(clearTimeout);
  watchdogs = [
    setTimeout(() => update({ trouble: "silent" }), MISSED_BEATS.silent * beatMs),
    setTimeout(() => closed("silent"), MISSED_BEATS.dead * beatMs),
  ];
}

function closed(cause) {
  if (!socket) return;
  socket.onmessage = socket.onclose = null;
  socket.close();
  socket = null;
  inOrder(async () => {
    watchdogs.forEach(clearTimeout);
    fail(cause);
    await tell({ type: "closed" });
  });
}

function fail(cause) {
  update({ status: null, trouble: cause });
  if (hasEnded()) return;
  setTimeout(connect, retryMs);
  retryMs = Math.min(2 * retryMs, RETRY_MS.longest);
}

export function hasEnded() {
  return FINAL.includes(state.trouble);
}
