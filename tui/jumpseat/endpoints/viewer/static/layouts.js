// Reads a key of any layout and platform as a chord for the desktop, which is Linux with a US layout.

export const IS_MAC = /Mac|iPhone|iPad/.test(navigator.platform);

const NOT_SENT = /^(Shift|Control|Alt|AltGraph|Meta|OS|Fn|CapsLock|NumLock|Dead|Compose|Process|Unidentified|Group.*)$/;
const US_SIGNS = {
  Backquote: "`", Minus: "-", Equal: "=", BracketLeft: "[", BracketRight: "]", Backslash: "\\",
  Semicolon: ";", Quote: "'", Comma: ",", Period: ".", Slash: "/", Space: " ",
};
// Passed on as they are, option+left would go back a page, and ⌘+left would move by a word.
const MAC_WORDS = ["ArrowLeft", "ArrowRight", "Backspace", "Delete"];
const MAC_ENDS = {
  ArrowLeft: ["Home"], ArrowRight: ["End"], ArrowUp: ["Control", "Home"], ArrowDown: ["Control", "End"],
};

// A Mac's command key stands for Control.
export function modifiersOf(event) {
  const held = { Control: event.ctrlKey || event.metaKey, Alt: event.altKey, Shift: event.shiftKey };
  return Object.keys(held).filter((name) => held[name]);
}

function isCharacter({ key }) {
  return [...key].length === 1;
}

// Whether AltGr or a Mac's option key chose the character, and so is no part of a shortcut.
export function isComposed(event) {
  if (!isCharacter(event) || event.metaKey) return false;
  if (event.getModifierState("AltGraph") && event.ctrlKey === event.altKey) return true;
  if (!event.altKey) return false;
  if (IS_MAC) return !event.ctrlKey;
  // Windows also takes Ctrl+Alt for AltGr. No layout has these signs on a letter's key without it.
  return /^Key/.test(event.code) && /^[@€$#&|\\[\]{}~]$/.test(event.key);
}

// A Latin layout's shortcuts follow its letters. Any other's follow the keys' places.
function latinKey({ key, code }) {
  if (/^[ -~]$/.test(key)) return key.toLowerCase();
  return (code.match(/^(?:Key|Digit)(.)$/)?.[1] ?? US_SIGNS[code] ?? key).toLowerCase();
}

// The W3C names of the keys to press, or null for text and for keys that do nothing by themselves.
export function chordOf(event) {
  if (NOT_SENT.test(event.key) || !event.key) return null;
  const modifiers = modifiersOf(event);
  if (isCharacter(event)) return modifiers.some((name) => name !== "Shift") ? [...modifiers, latinKey(event)] : null;
  const shift = event.shiftKey ? ["Shift"] : [];
  if (IS_MAC && event.metaKey && !event.altKey && MAC_ENDS[event.key]) return [...shift, ...MAC_ENDS[event.key]];
  if (IS_MAC && event.altKey && !event.metaKey && MAC_WORDS.includes(event.key)) {
    return [...shift, "Control", event.key];
  }
  return [...modifiers, event.key];
}
