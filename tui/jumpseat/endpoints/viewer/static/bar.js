// The bar, the lines below it, and what shows over the desktop.

import { on } from "./link.js";
import { element, isDriving, onChange, state } from "./state.js";
import { askText, expiryWarning, headline } from "./words.js";

const TOAST_MS = { note: 3000, problem: 10000 };
let toastTimer;

export function toast(text, kind = "note") {
  Object.assign(element("toast"), { textContent: text, className: kind });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => write("toast", ""), TOAST_MS[kind]);
}

export function openDialog(dialog) {
  element("keys").blur(); // The browser would give it the focus back afterwards, but no caret to type at.
  dialog.showModal();
}

// Writing the same text again would have a screen reader say it again, and end a selection.
export function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

onChange(() => {
  if (state.status) {
    document.title = `${state.status.computer} · Jumpseat`;
    write("computer", state.status.computer);
  }
  write("state", headline());
  write("ask", askText());
  write("expiry", expiryWarning());
  document.body.classList.toggle("driving", isDriving());
  document.body.classList.toggle("private", Boolean(state.status?.private));
  document.body.classList.toggle("stale", Boolean(state.trouble));
  for (const id of ["keyboard", "copy", "paste"]) element(id).hidden = !isDriving();
});
on("problem", ({ text }) => toast(text, "problem"));
