// Sends the keys of a person who drives, wherever on the page they clicked last.
// Text goes through a hidden field, so that dead keys, input methods and phones' keyboards work.

import { copy, paste } from "./clipboard.js";
import { chordOf, IS_MAC, isComposed } from "./layouts.js";
import { give } from "./link.js";
import { element, isDriving, onChange } from "./state.js";
import { askToHandBack } from "./takeover.js";

const [field, button] = [element("keys"), element("keyboard")];
// A phone's keyboard reports no keys, so its Backspace shows only as the loss of this.
const FILLER = "\u200b";
const COPYING = ["Control+c", "Control+x", "Control+Insert"];
const PASTING = ["Control+v", "Control+Shift+v"];
let isComposing = false;

function hasKeys() {
  return isDriving() && !document.querySelector("dialog[open]");
}

function empty() {
  field.value = FILLER;
  field.setSelectionRange(FILLER.length, FILLER.length);
}

function focus() {
  if (!hasKeys() || document.activeElement === field) return;
  field.focus({ preventScroll: true });
  empty();
}

function sendTyped() {
  if (isComposing) return;
  const text = field.value.replace(FILLER, "");
  if (!field.value) give({ type: "chord", keys: ["Backspace"] });
  else if (text.length > 1 && /[\n\t]/.test(text)) paste(text); // from the keyboard's own clipboard
  else if (text) give({ type: "text", text });
  empty();
}

function showPhoneKeyboard(isShown) {
  button.ariaPressed = String(isShown);
  field.inputMode = isShown || !matchMedia("(pointer: coarse)").matches ? "text" : "none";
  field.blur();
  focus();
}

function press(keys, event) {
  const name = keys.join("+");
  if (PASTING.includes(name) && event.metaKey === IS_MAC) return; // The browser makes a paste event of it.
  event.preventDefault();
  if (name === "Control+]" && event.ctrlKey) askToHandBack();
  else if (name === "Control+Shift+c") copy(null);
  else if (COPYING.includes(name) && !event.repeat) copy(keys);
  else give({ type: "chord", keys });
}

addEventListener("keydown", (event) => {
  if (!hasKeys()) return;
  focus();
  if (event.isComposing || event.keyCode === 229) return; // An input method has the key.
  if (isComposed(event)) {
    event.preventDefault();
    give({ type: "text", text: event.key });
    return;
  }
  const keys = chordOf(event);
  if (keys) press(keys, event);
}, { capture: true });
addEventListener("mousedown", (event) => {
  if (!hasKeys()) return;
  if (event.target !== element("stage")) event.preventDefault(); // Its scroll bars must still work.
  setTimeout(focus);
});
addEventListener("paste", (event) => {
  if (!hasKeys()) return;
  event.preventDefault();
  paste(event.clipboardData.getData("text/plain"));
});
addEventListener("close", focus, { capture: true });

field.addEventListener("input", sendTyped);
field.addEventListener("compositionstart", () => (isComposing = true));
field.addEventListener("compositionend", () => {
  isComposing = false;
  sendTyped();
});
button.onclick = () => showPhoneKeyboard(button.ariaPressed !== "true");
onChange(() => (isDriving() ? focus() : field.blur()));
showPhoneKeyboard(false);
