// Where things are. A rectangle has its four edges in this frame's pixels, and a box is in the screen's.
// A `view` says how this frame lies on the screen: its origin, scale and visible part, and what covers it.

const meet = (a, b) => ({
  left: Math.max(a.left, b.left),
  top: Math.max(a.top, b.top),
  right: Math.min(a.right, b.right),
  bottom: Math.min(a.bottom, b.bottom),
});
const isEmpty = (rect) => rect.right - rect.left < 1 || rect.bottom - rect.top < 1;
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const middleOf = (rect) => [(rect.left + rect.right) / 2, (rect.top + rect.bottom) / 2];
const isWithin = ([x, y], rect) => x >= rect.left && x < rect.right && y >= rect.top && y < rect.bottom;
const edgesOf = ([left, top, width, height]) => ({ left, top, right: left + width, bottom: top + height });

function boxOf(rect, { x, y, scale }) {
  const sides = [rect.right - rect.left, rect.bottom - rect.top].map((side) => side * scale);
  return [x + rect.left * scale, y + rect.top * scale, ...sides].map(Math.round);
}

function rectOf([left, top, width, height], { x, y, scale }) {
  return edgesOf([(left - x) / scale, (top - y) / scale, width / scale, height / scale]);
}

// That of a whole tab. `windows` are the screen's, the topmost first. Null while the tab does not show.
function viewOfTab(windows) {
  if (document.visibilityState !== "visible") return null;
  const scale = devicePixelRatio;
  const [width, height] = [innerWidth * scale, innerHeight * scale].map(Math.round);
  const spare = outerWidth - width;
  const border = spare > 2 && spare <= 64 ? Math.round(spare / 2) : 0; // More than that is a side panel.
  const [x, y] = [screenX + border, screenY + outerHeight - height - border];
  const middle = [x + width / 2, y + height / 2];
  const isOwn = ({ box, isBrowser }) =>
    isBrowser && isWithin(middle, edgesOf(box)) && Math.abs(box[2] - outerWidth) <= 64;
  const own = windows.findIndex(isOwn);
  if (own < 0) return null;
  const clip = [x, y, width, height];
  const above = windows.slice(0, own).map(({ box }) => box);
  return {
    x,
    y,
    scale,
    clip,
    covers: above.filter((box) => overlap(edgesOf(box), edgesOf(clip))),
    depth: own,
  };
}

function contentRect(element) {
  const rect = element.getBoundingClientRect();
  const style = getComputedStyle(element);
  const scale = rect.width / element.offsetWidth || 1;
  const inset = (side) =>
    (parseFloat(style[`border${side}Width`]) + parseFloat(style[`padding${side}`])) * scale;
  const [left, top] = [rect.left + inset("Left"), rect.top + inset("Top")];
  return { left, top, right: rect.right - inset("Right"), bottom: rect.bottom - inset("Bottom"), scale };
}

function viewOfFrame(frame, view, clip = rectOf(view.clip, view), covers = []) {
  const rect = contentRect(frame);
  const [x, y] = boxOf(rect, view);
  const allCovers = [...view.covers, ...covers.map((cover) => boxOf(cover, view))];
  return { x, y, scale: view.scale * rect.scale, clip: boxOf(meet(rect, clip), view), covers: allCovers };
}
