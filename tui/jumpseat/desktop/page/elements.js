// The page as it is rendered, through shadow roots and slots, and what its controls are and are called.

const closedRoots = new WeakMap();
const frameIds = new WeakMap();
const knownFrames = new Map(); // by id
const asked = new WeakSet();
const werePasswords = new WeakSet();
// Frames and closed shadow roots are out of a script's reach. The daemon looks these up, and calls `learn`.
const unknown = [];
const MAX_UNKNOWN = 50;

const CONTROL_ROLES = new Set(
  `button link textbox searchbox combobox listbox option checkbox radio switch slider spinbutton tab treeitem
  menuitem menuitemcheckbox menuitemradio`.split(/\s+/),
);
const INPUT_ROLES = {
  button: "button",
  submit: "button",
  reset: "button",
  image: "button",
  checkbox: "checkbox",
  radio: "radio",
  range: "slider",
  file: "file",
};
const TAG_ROLES = {
  button: "button",
  summary: "button",
  select: "combobox",
  textarea: "textbox",
  option: "option",
};
const UNRENDERED = new Set(["script", "style", "noscript", "template", "head"]);
const HOLDS_NO_TEXT = new Set([
  "input",
  "textarea",
  "select",
  "iframe",
  "frame",
  "canvas",
  "video",
  "audio",
  "object",
]);

const isFrame = (element) => element.localName === "iframe" || element.localName === "frame";
const squeezed = (text) => text.replace(/\s+/g, " ").trim();
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const rootOf = (element) => element.shadowRoot ?? closedRoots.get(element);

function learn(element, frameId, closedRoot) {
  if (frameId) {
    for (const [id, frame] of knownFrames) if (!frame.deref()?.isConnected) knownFrames.delete(id);
    frameIds.set(element, frameId);
    knownFrames.set(frameId, new WeakRef(element));
  }
  if (closedRoot) closedRoots.set(element, closedRoot);
}

function askAbout(element) {
  const mayHideARoot = element.localName.includes("-") && !element.shadowRoot && element.matches(":defined");
  if ((mayHideARoot || isFrame(element)) && !asked.has(element) && unknown.length < MAX_UNKNOWN) {
    asked.add(element);
    unknown.push(element);
  }
}

function childrenOf(element) {
  if (element.localName === "slot" && element.assignedNodes?.().length) return element.assignedNodes();
  return (rootOf(element) ?? element).childNodes;
}

function parentOf(node) {
  return node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;
}

function closest(node, fits) {
  while (node && !fits(node)) node = parentOf(node);
  return node;
}

const holds = (outer, inner) => closest(inner, (node) => node === outer) !== null;

function focused() {
  let element = document.activeElement;
  while (element && rootOf(element)?.activeElement) element = rootOf(element).activeElement;
  return element === document.body && !element?.isContentEditable ? null : element;
}

function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  while (element && rootOf(element)) {
    const inner = rootOf(element).elementFromPoint(x, y);
    if (!inner || inner === element || !holds(element, inner)) break;
    element = inner;
  }
  return element;
}

// It stays one after the page has switched it to plain text.
function isPassword(element) {
  const isNamedSo = /password/.test(element.autocomplete ?? "");
  if (element.type === "password" || isNamedSo || getComputedStyle(element).webkitTextSecurity !== "none") {
    werePasswords.add(element);
  }
  return werePasswords.has(element);
}

function valueOf(field) {
  if (field.localName === "select")
    return [...field.selectedOptions].map((option) => option.label).join(", ");
  if (field.type === "file") return [...field.files].map((file) => file.name).join(", ");
  const value = String(field.value ?? field.innerText);
  return isPassword(field) ? "•".repeat(Math.min(value.length, 64)) : value;
}

// Null for what is no control.
function roleOf(element) {
  const tag = element.localName;
  if (tag === "input") return element.type === "hidden" ? null : (INPUT_ROLES[element.type] ?? "textbox");
  const declared = element.getAttribute("role");
  if (CONTROL_ROLES.has(declared)) return declared;
  if (tag === "a" && element.hasAttribute("href")) return "link";
  if (element.isContentEditable && !element.parentElement?.isContentEditable) return "textbox";
  return Object.hasOwn(TAG_ROLES, tag) ? TAG_ROLES[tag] : null;
}

// Pages make buttons of anything, and the pointer's shape is how a person can tell.
function looksClickable(element, style = getComputedStyle(element)) {
  if (style.cursor !== "pointer") return element.hasAttribute("onclick") && element !== document.body;
  const parent = parentOf(element);
  return !element.control && parent !== null && getComputedStyle(parent).cursor !== "pointer";
}

function controlAround(element) {
  const control = closest(element, (each) => roleOf(each) || each.control);
  return control?.control ?? control ?? closest(element, (each) => looksClickable(each));
}

// Text that only a screen reader gets is squeezed into a box of a pixel, or moved far to the left.
function isHidden(element, style) {
  if (style.display === "none" || style.opacity === "0" || style.contentVisibility === "hidden") return true;
  if (style.position === "static" && style.overflow === "visible") return false;
  const box = element.getBoundingClientRect();
  const isSqueezed = style.overflow !== "visible" && Math.min(box.width, box.height) <= 1;
  const isMovedAway = style.position !== "static" && box.width > 0 && box.right + scrollX < -500;
  return (isSqueezed && element !== document.body && element !== document.documentElement) || isMovedAway;
}

function renderedChildren(element) {
  if (HOLDS_NO_TEXT.has(element.localName)) return [];
  const isFolded = element.localName === "details" && !element.open;
  return isFolded ? element.querySelectorAll(":scope > summary") : childrenOf(element);
}

function textOf(node, style) {
  if (style.visibility !== "visible" || style.fontSize === "0px") return "";
  return style.webkitTextSecurity === "none" ? node.data : node.data.replace(/\S/g, "•");
}

// What a person reads in an element, in up to about `most` characters.
function shownText(element, { most = 300, withValues = false, mark = null } = {}) {
  let text = "";
  const visit = (each) => {
    const style = getComputedStyle(each);
    if (UNRENDERED.has(each.localName) || (each !== element && isHidden(each, style))) return;
    const gap = style.display === "inline" && each.localName !== "br" ? "" : " ";
    text += each === mark ? " \0" : gap;
    if (withValues && each.matches("input, textarea, select")) {
      text += each.matches("[type=checkbox], [type=radio]") ? choiceSign(each) : valueOf(each);
    }
    for (const child of renderedChildren(each)) {
      if (text.length > most) break;
      if (child.nodeType === Node.TEXT_NODE) text += textOf(child, style).replace(/[\s\0]+/g, " ");
      else if (child.nodeType === Node.ELEMENT_NODE) visit(child);
    }
    text += text.endsWith(" ") ? "" : gap;
  };
  visit(element);
  return squeezed(text);
}

function choiceSign(input) {
  if (input.type === "radio") return input.checked ? "(•)" : "( )";
  return input.checked ? "[x]" : "[ ]";
}

function buttonText(input) {
  return input.value || { submit: "Submit", reset: "Reset" }[input.type] || "";
}

// `name` is what the page calls a control. `shown` is what a person sees on it, where that says otherwise.
function namesOf(element, role) {
  let seen = [...(element.labels ?? [])].map((label) => shownText(label)).join(" ");
  if (role === "button" && element.localName === "input") seen = buttonText(element);
  else if (role !== "textbox") seen = shownText(element) || seen;
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const labels = ids.map((id) => element.getRootNode().getElementById(id)?.textContent ?? "");
  const declared = squeezed(labels.join(" ") || element.getAttribute("aria-label") || "");
  const picture = element.querySelector("img[alt], [aria-label], svg > title");
  const hints = ["placeholder", "title", "alt"].map((name) => element.getAttribute(name));
  hints.push(picture?.getAttribute("alt"), picture?.getAttribute("aria-label"), picture?.textContent);
  const name = declared || seen || squeezed([...hints, element.getAttribute("name")].find(Boolean) ?? "");
  const differs = seen !== "" && seen.toLowerCase() !== name.toLowerCase();
  return { name: shortened(name, 120), shown: differs ? shortened(seen, 120) : "" };
}

function openModal() {
  const dialogs = document.querySelectorAll("dialog:modal, [aria-modal=true]");
  return [...dialogs].findLast((each) =>
    each.checkVisibility({ opacityProperty: true, visibilityProperty: true }),
  );
}
