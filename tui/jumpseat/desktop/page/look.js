// The text that is in view. Style is asked only of what lies there, so a long page costs little more.

const MAX_WORDS = 5000;
const MAX_STRETCH = 500;
const LOOK_MS = 500;
const CJK = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\uff00-\uffef`;
const PIECES = new RegExp(`[${CJK}]|[^\\s${CJK}]{1,40}`, "gu");
const PICTURES = new Set(["img", "video", "canvas", "iframe", "embed", "object"]);
const RENDERED = { opacityProperty: true, visibilityProperty: true, contentVisibilityAuto: true };
const CASES = {
  uppercase: (text) => text.toUpperCase(),
  lowercase: (text) => text.toLowerCase(),
  capitalize: (text) => text.replace(/(?<=^|\s)\p{L}/gu, (letter) => letter.toUpperCase()),
};

function alphaOf(colour) {
  return Number(/^rgba\(.*, ([\d.]+)\)$|\/ ([\d.]+)\)$/.exec(colour)?.slice(1).find(Boolean) ?? 1);
}

function colourOf(style) {
  const found = /^rgba?\((\d+), (\d+), (\d+)/.exec(style.color);
  return found && (found[1] << 16) | (found[2] << 8) | found[3];
}

class Look {
  words = [];
  frames = [];
  #inView = [];
  #solids = []; // what hides whatever is painted before it
  #clips = new Map();
  #range = document.createRange();
  #deadline = performance.now() + LOOK_MS;

  constructor(view) {
    this.view = view;
    this.clip = meet(rectOf(view.clip, view), edgesOf([0, 0, innerWidth, innerHeight]));
    this.covers = view.covers.map((box) => rectOf(box, view));
    if (document.documentElement) this.#gather(document.documentElement);
    for (const node of this.#inView) {
      if (this.words.length >= MAX_WORDS || performance.now() > this.#deadline) break;
      if (node.text) this.#readText(node.text, node.owner);
      else this.#readElement(node.owner);
    }
  }

  #gather(element) {
    const tag = element.localName;
    if (UNRENDERED.has(tag)) return;
    const rect = element.getBoundingClientRect();
    // Text may flow out of the body, and out of an element that has no box of its own.
    const hasNoBox = rect.width === 0 || rect.height === 0;
    const style = overlap(rect, this.clip) || hasNoBox || tag === "body" ? getComputedStyle(element) : null;
    if (style?.display === "none") return;
    const isShown =
      style &&
      (style.display === "contents" ? this.#isPassedThrough(element) : element.checkVisibility(RENDERED));
    const owner = isShown && { element, rect, style };
    if (owner) {
      askAbout(element);
      if (HOLDS_NO_TEXT.has(tag)) this.#inView.push({ owner });
      const isFilled = alphaOf(style.backgroundColor) > 0.85 || style.backgroundImage !== "none";
      if (!hasNoBox && style.opacity > 0.85 && (isFilled || PICTURES.has(tag))) this.#solids.push(owner);
    }
    if (!owner && !rootOf(element) && tag !== "slot") {
      for (let child = element.firstElementChild; child; child = child.nextElementSibling)
        this.#gather(child);
      return;
    }
    for (const child of renderedChildren(element)) {
      if (child.nodeType === Node.ELEMENT_NODE) this.#gather(child);
      else if (owner && child.nodeType === Node.TEXT_NODE && /\S/.test(child.data))
        this.#inView.push({ text: child, owner });
    }
  }

  #isPassedThrough(element) {
    return closest(element, (each) => getComputedStyle(each).display !== "contents")?.checkVisibility(
      RENDERED,
    );
  }

  // What its ancestors leave of the view for an element's content.
  #clipWithin(element) {
    if (!element || element === document.body || element === document.documentElement) return this.clip;
    if (!this.#clips.has(element)) {
      const style = getComputedStyle(element);
      const isOnTop = style.position === "fixed" || element.matches(":modal, :popover-open");
      const holder = style.position === "absolute" ? element.offsetParent : parentOf(element);
      let clip = isOnTop ? this.clip : this.#clipWithin(holder);
      if (style.overflow !== "visible" && style.display !== "inline" && style.display !== "contents") {
        clip = meet(clip, element.getBoundingClientRect());
      }
      this.#clips.set(element, clip);
    }
    return this.#clips.get(element);
  }

  // Only where something solid overlaps is the browser asked which of the two is on top.
  #coversOver(element, rect) {
    const found = [];
    for (const solid of this.#solids) {
      if (!overlap(solid.rect, rect) || holds(solid.element, element)) continue;
      const shared = meet(meet(solid.rect, this.#clipWithin(solid.element)), rect);
      if (!isEmpty(shared) && this.#isAbove(solid, element, middleOf(shared))) found.push(shared);
    }
    return found;
  }

  #isAbove(solid, element, point) {
    const stack = element.getRootNode().elementsFromPoint(...point);
    const own = stack.indexOf(element);
    const other = stack.findIndex(
      (each) => each === solid.element || (rootOf(each) && holds(each, solid.element)),
    );
    if (own >= 0 && other >= 0) return other < own;
    // What is inert or ignores the pointer is in no stack. Then the one that floats is taken to be on top.
    const layerOf = (each) => {
      const floating = closest(each, (one) => /fixed|absolute|sticky/.test(getComputedStyle(one).position));
      if (!floating) return -0.5;
      return floating.matches(":modal, :popover-open")
        ? Infinity
        : parseInt(getComputedStyle(floating).zIndex) || 0;
    };
    const follows = element.compareDocumentPosition(solid.element) & Node.DOCUMENT_POSITION_FOLLOWING;
    const [ours, theirs] = [layerOf(element), layerOf(solid.element)];
    return theirs > ours || (theirs === ours && theirs >= 0 && follows > 0);
  }

  #rectsOf(node, start, end) {
    this.#range.setStart(node, start);
    this.#range.setEnd(node, end);
    return [...this.#range.getClientRects()].filter((rect) => rect.width > 0);
  }

  #readText(node, { element, style }) {
    const text = textOf(node, style);
    const clip = this.#clipWithin(element);
    // Without blanks at its ends, so that a gap between two boxes is one between two words.
    const lines = this.#rectsOf(node, Math.max(node.data.search(/\S/), 0), node.data.trimEnd().length);
    const whole = meet(this.#range.getBoundingClientRect(), clip);
    if (!text || isEmpty(whole) || parseFloat(style.fontSize) * this.view.scale < 4) return;
    const covers = [
      ...this.covers.filter((cover) => overlap(cover, whole)),
      ...this.#coversOver(element, whole),
    ];
    const say = (rect, said) => this.#add(meet(rect, clip), said, this.#roleOfText(element), style);
    const isAllSeen = lines.length === 1 && !covers.length && whole.right - whole.left >= lines[0].width - 1;
    if (isAllSeen && text.length <= MAX_STRETCH && isWithin(middleOf(lines[0]), clip))
      return say(lines[0], text);

    let line = null;
    const endLine = () => {
      if (line) say(line, text.slice(line.start, line.end));
      line = null;
    };
    // Columns take the text up again, so only lines that keep going down allow a short cut.
    const goesDown = lines.every((each, index) => index === 0 || each.top >= lines[index - 1].top - 1);
    PIECES.lastIndex = goesDown ? this.#firstOffsetBelow(node, clip.top) : 0;
    for (let piece; (piece = PIECES.exec(text)) && performance.now() < this.#deadline;) {
      const [start, end] = [piece.index, PIECES.lastIndex];
      const [rect] = this.#rectsOf(node, start, end);
      if (!rect) continue;
      if (goesDown && rect.top > clip.bottom) break;
      const middle = middleOf(rect);
      const isSeen = isWithin(middle, clip) && !covers.some((cover) => isWithin(middle, cover));
      const gap = line && Math.max(rect.left - line.right, line.left - rect.right);
      const goesOn = line && Math.abs(rect.top - line.top) < rect.height / 2 && gap < rect.height * 0.8;
      if (!isSeen || !goesOn || end - line.start > MAX_STRETCH) endLine();
      if (!isSeen) continue;
      line ??= { start, left: rect.left, right: rect.right, top: rect.top, bottom: rect.bottom };
      Object.assign(line, {
        end,
        left: Math.min(line.left, rect.left),
        right: Math.max(line.right, rect.right),
      });
    }
    endLine();
  }

  #firstOffsetBelow(node, top) {
    let [low, high] = [0, node.length];
    while (high - low > 200) {
      const middle = (low + high) >> 1;
      const [rect] = this.#rectsOf(node, middle, Math.min(middle + 40, node.length));
      if (rect && rect.bottom < top) low = middle;
      else high = middle;
    }
    return low;
  }

  #roleOfText(element) {
    const around = closest(element, (each) => roleOf(each) || /^h[1-6]$/.test(each.localName));
    const role = around && (roleOf(around) ?? "heading");
    return ["link", "button", "heading"].includes(role) ? role : "text";
  }

  #readElement({ element, rect, style }) {
    const clip = this.#clipWithin(element);
    const visible = meet(rect, clip);
    if (isEmpty(visible)) return;
    const covers = this.#coversOver(element, visible);
    if (frameIds.has(element)) {
      this.frames.push({ id: frameIds.get(element), view: viewOfFrame(element, this.view, clip, covers) });
    }
    const put = (where, text, role) => {
      const start = [where.left + 2, middleOf(where)[1]];
      const isCovered = [...covers, ...this.covers].some(
        (cover) => overlap(cover, where) && (isWithin(start, cover) || isWithin(middleOf(where), cover)),
      );
      if (isWithin(middleOf(where), clip) && !isCovered) this.#add(meet(where, clip), text, role, style);
    };
    const role = element.matches("input, textarea, select") && roleOf(element);
    if (role === "checkbox" || role === "radio") put(rect, choiceSign(element), "choice");
    else if (role === "button") put(rect, buttonText(element), "button");
    else if (role === "file") put(rect, valueOf(element) || "Choose File", "button");
    else if (element.localName === "select") this.#readList(element, rect, put);
    else if (role === "textbox") this.#readField(element, rect, style, put);
  }

  #readList(list, rect, put) {
    if (list.size <= 1 && !list.multiple) return put(rect, valueOf(list), "list");
    for (const option of list.options) put(option.getBoundingClientRect(), option.label, "text");
  }

  // A script is not told where a field's lines break, so letters are taken to be of one width.
  #readField(field, rect, style, put) {
    const value = valueOf(field);
    if (!value) return put(rect, field.placeholder, field.placeholder ? "hint" : "field");
    if (field.localName === "input") {
      const perPixel = value.length / Math.max(field.scrollWidth, 1);
      const [start, end] = [field.scrollLeft, field.scrollLeft + field.clientWidth].map((x) =>
        Math.round(x * perPixel),
      );
      return put(rect, value.slice(start, end), "field");
    }
    const inner = contentRect(field);
    const size = parseFloat(style.fontSize);
    const height = parseFloat(style.lineHeight) || size * 1.15;
    const across = Math.max(Math.floor((inner.right - inner.left) / (size * 0.55)), 1);
    const lines = value
      .slice(0, 200_000)
      .split("\n")
      .flatMap((line) => line.match(new RegExp(`.{1,${across}}(\\s|$)|.{${across}}`, "gu")) ?? [""]);
    const first = Math.round(field.scrollTop / height);
    for (let row = 0; (row + 0.5) * height < inner.bottom - inner.top; row++) {
      const top = inner.top + row * height;
      put(
        { left: rect.left, right: rect.right, top, bottom: top + height },
        lines[first + row] ?? "",
        "field",
      );
    }
  }

  #add(rect, text, role, style) {
    const said = shortened(squeezed(CASES[style.textTransform]?.(text) ?? text), MAX_STRETCH);
    if (!isEmpty(rect) && (said || role === "field"))
      this.words.push([boxOf(rect, this.view), said, role, colourOf(style)]);
  }
}

function look(view) {
  const { words, frames } = new Look(view);
  const element = document.hasFocus() ? focused() : null;
  const role = element && roleOf(element);
  const visible = role && meet(element.getBoundingClientRect(), rectOf(view.clip, view));
  const focus =
    visible && !isEmpty(visible) ? { box: boxOf(visible, view), role, ...namesOf(element, role) } : null;
  return { words, frames, focus, title: shortened(document.title, 300) };
}
