// Fingers. Two pinch and pan the view. One pans it too, unless the person drives: then it taps, scrolls,
// or after a long press drags or right-clicks.

import { give, send } from "./link.js";
import { pointAt, screen } from "./screen.js";
import { element, isDriving } from "./state.js";
import { scroll } from "./wheel.js";
import { scale, zoomTo } from "./zoom.js";

const LONG_PRESS_MS = 400;
const DOUBLE_TAP_MS = 400;
const SLOP = 10; // how far a finger that means to stay may stray, in the window's pixels

const stage = element("stage");
let gesture = null;
let lastTap = null;

function distance(a, b) {
  return Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
}

function middle(fingers) {
  const mean = (axis) => fingers.reduce((sum, finger) => sum + finger[axis], 0) / fingers.length;
  return { clientX: mean("clientX"), clientY: mean("clientY") };
}

function click(point, button) {
  for (const down of [true, false]) give({ type: "button", ...point, down, button });
}

// Keeps the same point of the desktop under the fingers.
class ViewGesture {
  constructor(fingers) {
    this.point = pointAt(middle(fingers));
    this.scale = scale();
    this.spread = fingers.length > 1 ? distance(...fingers) : 0;
  }

  move(fingers) {
    const growth = this.spread && fingers.length > 1 ? distance(...fingers) / this.spread : 1;
    zoomTo(this.scale * growth, this.point, middle(fingers));
  }

  end() {}
}

class DesktopGesture {
  constructor(finger, time) {
    this.start = middle([finger]);
    this.began = time;
    this.origin = this.latest = pointAt(finger);
    this.kind = "press"; // until it moves, and becomes "scroll" or "drag"
  }

  isLong(time) {
    return time - this.began >= LONG_PRESS_MS;
  }

  move([finger], time) {
    if (this.kind === "press") {
      if (distance(finger, this.start) < SLOP) return;
      this.kind = this.isLong(time) ? "drag" : "scroll";
      if (this.kind === "drag") give({ type: "button", ...this.origin, down: true });
    }
    const point = pointAt(finger);
    if (this.kind === "drag") give({ type: "move", ...point });
    else scroll(this.origin, { x: this.latest.x - point.x, y: this.latest.y - point.y });
    this.latest = point;
  }

  end(time, wasLifted) {
    if (this.kind === "drag") send({ type: "button", ...this.latest, down: false });
    if (this.kind !== "press" || !wasLifted) return;
    if (this.isLong(time)) return click(this.origin, "right");
    // Two taps never land on one pixel, and the desktop would take them for two single clicks.
    const isSecond = lastTap && time - lastTap.time < DOUBLE_TAP_MS && distance(this.start, lastTap.start) < SLOP;
    lastTap = { time, start: this.start, point: isSecond ? lastTap.point : this.origin };
    click(lastTap.point, "left");
  }
}

function fingersOf(event) {
  return [...event.touches].filter((finger) => stage.contains(finger.target)).slice(0, 2);
}

// Each finger that comes or goes ends the gesture. One that is left over from a pinch only pans.
function regroup(event) {
  const fingers = fingersOf(event);
  gesture?.end(event.timeStamp, event.type === "touchend");
  gesture = null;
  if (screen.hidden) return;
  if (event.cancelable) event.preventDefault(); // or the browser would make mouse events of it too
  const isFirst = event.type === "touchstart" && fingers.length === 1;
  if (isFirst && isDriving() && event.target === screen) gesture = new DesktopGesture(fingers[0], event.timeStamp);
  else if (fingers.length) gesture = new ViewGesture(fingers);
}

for (const type of ["touchstart", "touchend", "touchcancel"]) stage.addEventListener(type, regroup, { passive: false });
stage.addEventListener("touchmove", (event) => screen.hidden || gesture?.move(fingersOf(event), event.timeStamp));
