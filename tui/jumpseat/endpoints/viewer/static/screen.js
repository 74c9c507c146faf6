// Draws the desktop, with the agent's pointer and where its last action landed.

import { write } from "./bar.js";
import { on, sayDrawn } from "./link.js";
import { element, isDriving, onChange } from "./state.js";
import { nextStep } from "./words.js";

export const screen = element("screen");
const RING = 14;
let frame = {};
let image = null;
let hasMarks = true;

// The desktop's pixel at a place in the window.
export function pointAt({ clientX, clientY }) {
  const box = screen.getBoundingClientRect();
  return {
    x: Math.floor(((clientX - box.left) * screen.width) / box.width),
    y: Math.floor(((clientY - box.top) * screen.height) / box.height),
  };
}

function showNotice() {
  const notice = nextStep() || frame.notice || "";
  write("notice", notice);
  screen.hidden = Boolean(notice) || !image || !frame.width;
}

function draw() {
  showNotice();
  hasMarks = !isDriving(); // The person's own pointer is there, and marks would hide what it is on.
  if (!image || !frame.width) return;
  if (screen.width !== frame.width || screen.height !== frame.height) {
    Object.assign(screen, { width: frame.width, height: frame.height });
  }
  const pen = screen.getContext("2d");
  pen.drawImage(image, 0, 0, frame.width, frame.height);
  if (hasMarks && frame.mark?.points.length) drawMark(pen, frame.mark);
  if (hasMarks && frame.pointer) drawPointer(pen, frame.pointer);
}

function drawMark(pen, { points, box }) {
  Object.assign(pen, { strokeStyle: "#f0a", lineWidth: 3 });
  pen.beginPath();
  points.forEach(([x, y]) => pen.lineTo(x, y));
  pen.stroke();
  pen.beginPath();
  if (box) pen.rect(box[0] - 3, box[1] - 3, box[2] + 6, box[3] + 6);
  else pen.arc(...points.at(-1), RING, 0, 2 * Math.PI);
  pen.stroke();
}

function drawPointer(pen, [x, y]) {
  const arrow = new Path2D(`M${x} ${y}v16l4-4l3 6l3-1l-3-6h5z`);
  Object.assign(pen, { fillStyle: "#ffd600", strokeStyle: "#000", lineWidth: 1 });
  pen.fill(arrow);
  pen.stroke(arrow);
}

function replaceImage(next) {
  image?.close();
  image = next;
}

on("image", async ({ data }) => replaceImage(await createImageBitmap(data)));
on("picture", (next) => {
  frame = next;
  draw();
  requestAnimationFrame(sayDrawn);
});
on("closed", () => {
  replaceImage(null);
  frame = {};
  draw();
});
onChange(() => (hasMarks === isDriving() ? draw() : showNotice()));
