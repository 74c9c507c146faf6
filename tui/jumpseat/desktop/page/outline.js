// The whole page as lines of text for an agent, with a ref for each control.

const MAX_OUTLINE = 1_000_000; // characters
const MAX_OPTIONS = 25;
const refs = new Map(); // by number: the element, and what it meant when it was read
const refOfElement = new WeakMap();
const page = Math.random().toString(36).slice(2); // Numbers start again on the next page.
let nextRef = 1;
let sweptAt = 1000;

const quoted = (text) => JSON.stringify(text);

// Pages reuse an element for another row's data, so a ref stands for its name and its row as well.
function meaningOf(element, role, name = namesOf(element, role).name) {
  const row = element.closest("tr, li, [role=row], [role=listitem], article");
  const isEdited = element.isContentEditable || row?.querySelector("[contenteditable]");
  return [role, name, element.getAttribute("href"), isEdited ? "" : row?.textContent.slice(0, 300)].join(
    "\n",
  );
}

function forgetGoneElements() {
  if (refs.size < sweptAt) return;
  for (const [number, ref] of refs) if (!ref.element.deref()?.isConnected) refs.delete(number);
  sweptAt = 2 * refs.size + 1000;
}

function stateOf(element, role) {
  const is = (name) => element[name] === true || element.getAttribute(`aria-${name}`) === "true";
  const states = ["checked", "selected", "pressed", "expanded"].filter(is);
  if (element.matches(":disabled") || is("disabled")) states.push("disabled");
  let said = "";
  if (role === "textbox" || role === "file" || element.matches("select, input[type=range]")) {
    said = valueOf(element).trim() && ` = ${quoted(shortened(valueOf(element), 1000))}`;
  }
  if (element.matches("input[type=date], input[type=time], input[type=month], input[type=password]"))
    states.push(element.type);
  if (element.localName === "select") {
    const labels = [...element.options].slice(0, MAX_OPTIONS).map((option) => shortened(option.label, 60));
    states.push(`options: ${labels.join(", ")}${element.options.length > MAX_OPTIONS ? ", …" : ""}`);
  }
  return said + (states.length ? ` (${states.join("; ")})` : "");
}

class Outline {
  lines = []; // text, or a frame's id in a list of its own
  controls = [];
  #line = "";
  #size = 0;

  constructor() {
    forgetGoneElements();
    const modal = openModal();
    if (modal) this.lines.push("A dialog covers the page:");
    if (document.documentElement) this.#visit(modal ?? document.documentElement, false);
    this.#endLine();
  }

  #endLine() {
    const line = this.#line.replace(/ +/g, " ").replace(/^[ |]+|[ |]+$/g, "");
    if (/[^#\s-]/.test(line)) this.lines.push(line);
    this.#size += line.length;
    this.#line = "";
  }

  #visit(element, isInRow) {
    const tag = element.localName;
    if (UNRENDERED.has(tag) || this.#size > MAX_OUTLINE) return;
    const style = getComputedStyle(element);
    const role = roleOf(element) ?? (looksClickable(element, style) ? "clickable" : null);
    // Pages hide a file field or a checkbox, and show a label that is styled in its place.
    const hasStandIn =
      role === "file" ||
      (tag === "input" &&
        element.labels?.[0]?.checkVisibility() &&
        "checked" in element &&
        role !== "textbox");
    if (isHidden(element, style) && !hasStandIn) return;
    askAbout(element);
    const isRow = style.display === "table-row" || element.getAttribute("role") === "row";
    const isInline = /^(inline|contents|ruby)/.test(style.display) && tag !== "br";
    const breaks = isRow || (!isInline && !isInRow && style.display !== "table-cell");
    if (breaks) this.#endLine();
    else if (style.display === "table-cell" || /cell$|header$/.test(element.getAttribute("role") ?? ""))
      this.#line += " | ";
    else if (style.display !== "inline") this.#line += " ";
    if (/^h[1-6]$/.test(tag)) this.#line += `${"#".repeat(tag[1])} `;
    if (tag === "img" && element.alt) this.#line += ` image ${quoted(shortened(element.alt, 120))} `;
    if (frameIds.has(element) && style.visibility === "visible") {
      this.#endLine();
      this.lines.push([frameIds.get(element)]);
    }
    const isGroup = role === "listbox" || (role && this.#isMoreThanAName(element, role));
    if (role && (style.visibility === "visible" || hasStandIn)) this.#control(element, role, isGroup);
    if (!role || isGroup)
      this.#visitChildren(element, style, isInRow || (isRow && !element.querySelector("table, p, h1, h2")));
    if (breaks) this.#endLine();
  }

  #isMoreThanAName(element, role) {
    if (role === "textbox" || !element.firstChild) return false;
    return (
      element.textContent.length > 120 ||
      element.querySelector("a[href], button, input, select, [role]") !== null
    );
  }

  #visitChildren(element, style, isInRow) {
    const keepsLines = style.whiteSpaceCollapse !== "collapse" && !isInRow;
    // Its control has this as its name.
    const isRepeated = element.control?.checkVisibility() && !element.control.ariaLabel;
    for (const child of renderedChildren(element)) {
      if (child.nodeType === Node.ELEMENT_NODE) this.#visit(child, isInRow);
      if (child.nodeType !== Node.TEXT_NODE || isRepeated) continue;
      const text = textOf(child, style).slice(0, MAX_OUTLINE).replaceAll("\0", "");
      const [first, ...more] = keepsLines ? text.split("\n") : [text.replace(/\s+/g, " ")];
      this.#line += first;
      for (const line of more) {
        this.#endLine();
        this.#line = line;
      }
    }
  }

  #control(element, role, isGroup) {
    const { name, shown } = namesOf(element, role);
    const meaning = meaningOf(element, role, name);
    let number = refOfElement.get(element);
    if (refs.get(number)?.meaning !== meaning) {
      refs.delete(number);
      number = nextRef++;
      refs.set(number, { element: new WeakRef(element), role, meaning });
      refOfElement.set(element, number);
    }
    this.controls.push([number, role, name, shown]);
    const showing = shown && !isGroup ? ` showing ${quoted(shown)}` : "";
    const said = `${role} ${quoted(isGroup ? shortened(name, 40) : name)}${showing}`;
    // The daemon puts its ref in the place of the number.
    this.#line += ` \0${number}\0 ${(said + stateOf(element, role)).replaceAll("\0", "")} `;
  }
}

function outline() {
  const { lines, controls } = new Outline();
  return { page, lines, controls };
}

// Null once the element has gone, or has come to mean something else.
function elementOf([itsPage, number]) {
  const ref = itsPage === page ? refs.get(number) : null;
  const element = ref?.element.deref();
  return element?.isConnected && meaningOf(element, ref.role) === ref.meaning ? element : null;
}
