// Describes the control that an action is aimed at, and prepares for the input that works it.

const AROUND = 300; // characters of text on each side of a control
const identities = new WeakMap();
const SET_WHOLE = new Set(["date", "time", "datetime-local", "month", "week", "color", "range"]);

function identityOf(element) {
  if (!identities.has(element)) identities.set(element, Math.random().toString(36).slice(2));
  return identities.get(element);
}

// The nearest part of the page that says enough, such as the control's row, form or dialog.
function textAround(element) {
  const isEnough = (each) =>
    each === document.body ||
    each.matches("tr, dialog, [aria-modal=true]") ||
    each.textContent.length > 2 * AROUND;
  const holder = closest(parentOf(element) ?? element, isEnough) ?? element;
  const text = shownText(holder, { most: 50_000, withValues: true, mark: element });
  const [before, after = ""] = text.split("\0");
  const start = before.length > AROUND ? `…${before.slice(-AROUND)}` : before;
  return squeezed(start + shortened(after, AROUND));
}

function wayToFill(element, role) {
  if (element.localName === "select") return element.size > 1 || element.multiple ? "options" : "list";
  if (role === "file") return "file";
  if (["checkbox", "radio", "switch"].includes(role)) return "choice";
  if (SET_WHOLE.has(element.type)) return "whole";
  if (element.localName === "textarea" || element.isContentEditable) return "lines";
  return role === "textbox" ? "line" : null;
}

function describe(element, view, withContext) {
  const role = roleOf(element) ?? (looksClickable(element) ? "clickable" : "text");
  const isPlain = role === "text";
  const own =
    isPlain &&
    [...element.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && /\S/.test(child.data));
  const names = isPlain ? { name: own ? shortened(shownText(element), 60) : "" } : namesOf(element, role);
  const dialog = closest(element, (each) => each.matches("dialog, [role=dialog], [role=alertdialog]"));
  return {
    identity: identityOf(element),
    role,
    ...names,
    box: boxOf(element.getBoundingClientRect(), view),
    dialog: dialog ? shortened(shownText(dialog), 200) : "",
    around: withContext ? textAround(element) : "",
    fills: wayToFill(element, role),
    isPassword: role === "textbox" && isPassword(element),
    isChecked: element.checked === true || element.ariaChecked === "true",
    isDisabled: element.matches(":disabled") || element.ariaDisabled === "true",
    isReadOnly: element.readOnly === true,
  };
}

// The control, or the frame in which to ask again.
function found(element, view, withContext) {
  if (!element) return {};
  askAbout(element);
  if (frameIds.has(element))
    return { frame: { id: frameIds.get(element), view: viewOfFrame(element, view) } };
  return { control: describe(controlAround(element) ?? element, view, withContext) };
}

// `point` is on the screen. Without one, it is what has the focus.
function controlAt(view, point, withContext) {
  if (!point) return found(document.hasFocus() ? focused() : null, view, withContext);
  const isOutside =
    !isWithin(point, edgesOf(view.clip)) || view.covers.some((box) => isWithin(point, edgesOf(box)));
  const { left, top } = rectOf([...point, 0, 0], view);
  return isOutside ? {} : found(elementAt(left, top), view, withContext);
}

function viewOfFrameWith(id, view) {
  const frame = knownFrames.get(id)?.deref();
  return frame?.isConnected ? viewOfFrame(frame, view) : null;
}

// A point of the screen at which a click reaches the element, if there is one as things stand.
function pointOn(element, view) {
  const clip = rectOf(view.clip, view);
  const rects = [element, ...(element.labels ?? [])].flatMap((each) => [...each.getClientRects()]);
  for (const rect of rects.map((each) => meet(each, clip)).filter((each) => !isEmpty(each))) {
    for (const [across, down] of [
      [0.5, 0.5],
      [0.15, 0.5],
      [0.85, 0.5],
      [0.5, 0.15],
      [0.5, 0.85],
    ]) {
      const [left, top, width, height] = boxOf(rect, view);
      const point = [Math.floor(left + width * across), Math.floor(top + height * down)];
      if (controlAt(view, point, false).control?.identity === identityOf(element)) return point;
    }
  }
  return null;
}

function optionOf(list, text) {
  const options = [...list.options].filter(
    (option) => !option.matches(":disabled") && getComputedStyle(option).display !== "none",
  );
  const wanted = squeezed(text).toLowerCase();
  const fits = [
    (option) => option.label === text,
    (option) => option.label.toLowerCase() === wanted,
    (option) => option.value === text,
  ];
  return { options, option: fits.map((each) => options.find(each)).find(Boolean) };
}

// Each takes the element of a ref first.
const withRef = {
  aim(element, view, withContext) {
    return { control: describe(element, view, withContext), point: pointOn(element, view) };
  },
  scrollTo(element) {
    const shown = element.checkVisibility() ? element : (element.labels?.[0] ?? element);
    shown.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    return true;
  },
  hasFocus: (element) => document.hasFocus() && holds(element, focused()),
  value: (element) => shortened(valueOf(element), 1000),
  isOpen: (element) => element.matches(":open"),
  option(element, view, text) {
    const { options, option } = optionOf(element, text);
    if (option && view) option.scrollIntoView({ block: "nearest", behavior: "instant" });
    const labels = options.slice(0, 500).map((each) => shortened(each.label, 120));
    return {
      labels,
      position: options.indexOf(option),
      label: option?.label ?? "",
      point: option && view ? pointOn(option, view) : null,
    };
  },
  // No keys set these alike in every language.
  setWhole(element, text) {
    const before = element.value;
    element.value = text;
    if (element.value.toLowerCase() !== text.toLowerCase()) {
      element.value = before;
      return false;
    }
    for (const type of ["input", "change"])
      element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
    return true;
  },
};

function useRef(key, action, ...given) {
  const element = elementOf(key);
  return element ? withRef[action](element, ...given) : null;
}

// A tab that does not show draws no frames.
function nextFrame() {
  return new Promise((done) => {
    requestAnimationFrame(() => setTimeout(done));
    setTimeout(done, 100);
  });
}

let downloadAskedAt = -Infinity;
globalThis.navigation?.addEventListener("navigate", (event) => {
  if (event.downloadRequest !== null) downloadAskedAt = performance.now();
});

// After the next frame: whether the page has just asked for a download, which the browser says only later.
async function asksForDownload() {
  await nextFrame();
  const age = performance.now() - downloadAskedAt;
  downloadAskedAt = -Infinity;
  return age < 1000;
}
