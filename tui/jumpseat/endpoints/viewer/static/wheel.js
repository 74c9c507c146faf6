// Turns pixels of scrolling into notches of the desktop's wheel.

import { give } from "./link.js";

export const NOTCH = 100;
const MOST_NOTCHES = 20; // for one event
const DIRECTIONS = { x: ["left", "right"], y: ["up", "down"] };
const unsent = { x: 0, y: 0 };

export function scroll(point, pixels, modifiers = []) {
  for (const axis of ["x", "y"]) {
    unsent[axis] += pixels[axis];
    const notches = Math.trunc(unsent[axis] / NOTCH);
    unsent[axis] -= notches * NOTCH;
    const direction = DIRECTIONS[axis][Number(notches > 0)];
    for (let left = Math.min(Math.abs(notches), MOST_NOTCHES); left > 0; left--) {
      give({ type: "wheel", ...point, direction, modifiers });
    }
  }
}
