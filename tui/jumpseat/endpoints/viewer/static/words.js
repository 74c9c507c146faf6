// What the page says of each state.

import { state } from "./state.js";

const WARNING_SECONDS = 300;

function newLink() {
  return state.isPersons ? "press o on the desktop in Jumpseat for a new link." : "ask the agent for a new link.";
}

// The bar's words, and the next step.
const TROUBLES = {
  connecting: () => ["Connecting…", ""],
  lost: () => ["Reconnecting…", "The connection was lost. This page is connecting again."],
  silent: () => ["Jumpseat is not answering. The picture is old and input is not sent, until it does.", ""],
  unreachable: () => [
    "Jumpseat cannot be reached",
    `This page keeps trying. Check your tunnel, if you use one. If the daemon has restarted, ${newLink()}`,
  ],
  private: () => ["A person has private control", "The picture comes back by itself when they hand back."],
  crowded: () => ["This link has too many viewers", "Close one of them, and this page connects by itself."],
  expired: () => ["This link has expired", `To go on, ${newLink()}`],
  stopped: () => ["The computer was stopped, reset or removed", `Once it runs again, ${newLink()}`],
  removed: () => ["The computer was removed", "You can close this page."],
  settings: () => ["The settings for links changed", `That ended this link. To go on, ${newLink()}`],
  shutdown: () => ["The daemon has stopped", `That ended this link and any takeover. Run jumpseat, then ${newLink()}`],
  invalid: () => ["The daemon has restarted", `That ended this link. To go on, ${newLink()}`],
};

function troubleWords() {
  return (TROUBLES[state.trouble] ?? TROUBLES.unreachable)();
}

export function headline() {
  if (state.trouble) return troubleWords()[0];
  const { phase, isPersons, claim, thenPaused } = state.status;
  const isPrivate = state.status.private;
  if (phase === "paused") return `All computers are paused.${isPersons ? " Press p in Jumpseat to resume them." : ""}`;
  if (!isPersons) return `Watching. ${phase === "free" ? "This link cannot give input." : "A person has control."}`;
  if (phase === "free") return "Watching.";
  if (phase === "taking") return "Taking over, once the agents' last actions have landed…";
  if (phase === "handing_back") return "Handing back…";
  if (phase === "abandoned") {
    const outcome = isPrivate ? "It stays private until you hand back." : "Control is about to return to the agents.";
    return `The window that had control has closed. ${outcome}`;
  }
  const control = `You have ${isPrivate ? "private " : ""}control${claim ? "" : ", taken in Jumpseat or another page"}`;
  const effect = isPrivate ? "nothing is recorded" : "agents can only look";
  return `${control}: ${effect}.${thenPaused ? " All computers stay paused when you hand back." : ""}`;
}

export function nextStep() {
  if (!state.trouble) return "";
  const step = troubleWords()[1];
  if (!step || !state.hadControl || ["shutdown", "removed"].includes(state.trouble)) return step;
  if (state.wasPrivate) return `${step} The computer stays private until you hand it back.`;
  return `${step} Without this page, control soon returns to the agents.`;
}

export function expiryWarning() {
  if (state.trouble || state.status.secondsLeft > WARNING_SECONDS) return "";
  const minutes = Math.ceil(state.status.secondsLeft / 60);
  return `This link expires in ${minutes > 1 ? `${minutes} minutes` : "less than a minute"}. To go on, ${newLink()}`;
}

export function askText() {
  const ask = state.status?.ask;
  return ask ? `${ask.actor} asks: ${ask.reason}` : "";
}
