// How large the desktop is shown, and which part of it.

import { screen } from "./screen.js";
import { element } from "./state.js";

const [stage, actual] = [element("stage"), element("actual")];
const LARGEST = 4;

export function scale() {
  return screen.getBoundingClientRect().width / screen.width;
}

// Null fits the desktop to the window.
function setScale(next) {
  screen.classList.toggle("zoomed", next !== null);
  screen.style.width = next === null ? "" : `${screen.width * next}px`;
  actual.ariaPressed = String(next === 1);
}

// Shows the desktop at a scale, with its `point` as near as can be to a place in the window.
export function zoomTo(wanted, point, { clientX, clientY }) {
  const fit = Math.min(1, stage.clientWidth / screen.width, stage.clientHeight / screen.height);
  setScale(wanted <= fit ? null : Math.min(wanted, LARGEST));
  const box = screen.getBoundingClientRect();
  stage.scrollBy(box.left + point.x * scale() - clientX, box.top + point.y * scale() - clientY);
}

actual.onclick = () => setScale(actual.ariaPressed === "true" ? null : 1);
