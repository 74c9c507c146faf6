// Sends the mouse of a person who drives.

import { modifiersOf } from "./layouts.js";
import { give, send } from "./link.js";
import { pointAt, screen } from "./screen.js";
import { isDriving } from "./state.js";
import { NOTCH, scroll } from "./wheel.js";

const BUTTONS = ["left", "middle", "right"];
const LINES_A_NOTCH = 3;
const pressed = new Set();

function buttonInput(event, down) {
  return { type: "button", ...pointAt(event), down, button: BUTTONS[event.button], modifiers: modifiersOf(event) };
}

screen.addEventListener("mousedown", (event) => {
  if (!isDriving() || event.button >= BUTTONS.length) return;
  pressed.add(event.button);
  give(buttonInput(event, true));
});
addEventListener("mouseup", (event) => {
  if (!pressed.delete(event.button)) return;
  event.preventDefault(); // On Linux the middle button would paste the person's own selection.
  if (!screen.hidden) send(buttonInput(event, false)); // also to a silent daemon, or the button would stay down
});
addEventListener("mousemove", (event) => {
  if (event.target === screen || (pressed.size && !screen.hidden)) give({ type: "move", ...pointAt(event) });
});
screen.addEventListener("contextmenu", (event) => isDriving() && event.preventDefault());
screen.addEventListener("wheel", (event) => {
  if (!isDriving()) return;
  event.preventDefault();
  const unit = event.deltaMode ? NOTCH / LINES_A_NOTCH : 1;
  scroll(pointAt(event), { x: event.deltaX * unit, y: event.deltaY * unit }, modifiersOf(event));
}, { passive: false });
