// Taking over and handing back, and the question before a page that has control is closed.

import { openDialog, write } from "./bar.js";
import { hasEnded, send } from "./link.js";
import { element, isDriving, onChange, phase, state } from "./state.js";

const [dialog, note] = [element("hand-back-dialog"), element("note")];
const PRIVATE_ENDS =
  "Shells' screens and the desktop's clipboard are cleared. Windows stay as you leave them, and agents can see them.";

function isIn(...phases) {
  return state.isPersons && phases.includes(phase());
}

function take(isPrivate) {
  send({ type: "take", private: isPrivate, ask: state.status.ask?.id ?? "" });
}

export function askToHandBack() {
  const ask = state.status.claim && state.status.ask;
  const lines = [
    "The agent reads your note with its next result.",
    ask && `This answers ${ask.actor}: ${ask.reason}`,
    state.status.private && PRIVATE_ENDS,
  ];
  write("hand-back-text", lines.filter(Boolean).join("\n\n"));
  openDialog(dialog);
}

function handBack() {
  send({ type: "hand_back", note: note.value });
  dialog.close();
}

element("take").onclick = () => take(false);
element("private").onclick = () => take(true);
element("hand-back").onclick = askToHandBack;
element("done").onclick = handBack;
element("keep").onclick = () => dialog.close();
note.onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  handBack();
};

onChange(() => {
  element("take").hidden = !isIn("free", "paused", "abandoned");
  element("private").hidden = !isIn("free", "paused", "abandoned", "held") || state.status.private;
  write("private", isIn("held") ? "Go private" : "Take over privately");
  element("hand-back").hidden = !isIn("held", "abandoned");
  if (element("hand-back").hidden) dialog.close();
  if (isIn("free", "paused")) note.value = ""; // until then it is kept, in case the hand-back fails
});

addEventListener("beforeunload", (event) => {
  if (isDriving() || (state.hadControl && !hasEnded())) event.preventDefault();
});
