// A shell's screen or a desktop, as it was before or after the chosen row.

const [BOLD, DIM, ITALIC, UNDERLINE, REVERSE, STRIKE, RGB] = [1, 2, 4, 8 | 256, 32, 128, 1 << 24];
const isDesktop = (pane) => pane.id === "desktop";
const openPanes = (row) => recording.panes.filter((pane) => shownIn(pane, row, 1) !== undefined);

// The number of a pane's look or frame.
function shownIn(pane, row, side) {
  const own = isDesktop(pane) && pane.computer === row.computer ? row.frames?.[side] : null;
  return own ?? pane.steps[countWhile(pane.steps, ([moment]) => moment <= row.moments[side]) - 1]?.[1];
}

// The pane that a row acted on, or else the one that is shown, if that is on its computer.
function paneFor(row) {
  const open = openPanes(row), own = open.filter((pane) => pane.computer === row.computer);
  const actedOn = own.findLast((pane) => (row.on === "shell" ? !isDesktop(pane) : pane.id === row.on));
  const kept = (own.length ? own : open).includes(view.pane) ? view.pane : null;
  return actedOn ?? kept ?? own.at(-1) ?? open.at(-1) ?? null;
}

function cssColour(number, otherwise) {
  if (number < 0) return otherwise;
  return number < RGB ? recording.colours[number] : `#${(number - RGB).toString(16).padStart(6, "0")}`;
}

function spanElement([text, cells = text.length, fore = -1, back = -1, flags = 0]) {
  const made = element("span", cells === text.length ? "" : "wide", marked(text));
  const colours = [cssColour(fore, "#d6d9de"), cssColour(back, flags & REVERSE ? "#121418" : "")];
  [made.style.color, made.style.backgroundColor] = flags & REVERSE ? colours.reverse() : colours;
  if (cells !== text.length) made.style.width = `${cells}ch`;
  if (flags & BOLD) made.style.fontWeight = "bold";
  if (flags & DIM) made.style.opacity = 0.6;
  if (flags & ITALIC) made.style.fontStyle = "italic";
  made.style.textDecoration = `${flags & UNDERLINE ? "underline" : ""} ${flags & STRIKE ? "line-through" : ""}`;
  return made;
}

async function terminalElements(look) {
  const [columns, cursor, numbers] = await item("looks", look);
  const lines = await Promise.all(numbers.map((number) => item("lines", number)));
  const used = Math.max(lines.findLastIndex((spans) => spans.length), cursor?.[1] ?? 0) + 1;
  const made = element("div", "terminal", lines.slice(0, used).map((spans) => element("div", "", spans.map(spanElement))));
  made.style.fontSize = `${Math.min(Math.max((byId("screen").clientWidth - 34) / columns / 0.61, 10), 14)}px`;
  if (cursor) made.children[cursor[1]].appendChild(element("span", "cursor")).style.left = `${cursor[0]}ch`;
  return [made];
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

async function desktopElements(frame, mark) {
  const [picture, width, height, text] = recording.frames[frame];
  const href = picture === null ? null : await stored(`picture-${picture}`);
  const [address, words] = text === null ? [] : await item("texts", text);
  const drawing = svgElement("svg", { class: "desktop", viewBox: `0 0 ${width} ${height}`, role: "img" });
  if (href) drawing.append(svgElement("image", { href, width, height }));
  if (mark?.box) {
    const [x, y, width, height] = mark.box;
    drawing.append(svgElement("rect", { class: "aim", x, y, width, height }));
  }
  if (mark?.points.length) {
    const [cx, cy] = mark.points.at(-1), points = mark.points.join(" ");
    drawing.append(svgElement("polyline", { class: "aim", points }), svgElement("circle", { class: "aim", cx, cy, r: 12 }));
  }
  drawing.onclick = () => (drawing.style.width = drawing.classList.toggle("full") ? `${width}px` : "");
  const reading = words && element("details", "", element("summary", "", "Text on the screen"), marked(words));
  if (reading) reading.open = Boolean(view.pattern?.test(words));
  const missing = element("p", "", "This picture is not in the page.");
  return [address && element("div", "address", marked(address)), href ? drawing : missing, reading].filter(Boolean);
}

async function screenElements(pane, row) {
  const at = recording.times[row.moments[view.side]], shown = pane ? shownIn(pane, row, view.side) : undefined;
  if (shown === undefined) return [element("p", "", "No shell or desktop is open yet.")];
  const gap = recording.gaps.find(
    ([computer, shell, start, end]) => computer === pane.computer && (shell ?? pane.id) === pane.id && start <= at && at < end,
  );
  if (gap) return [element("p", "", `Not recorded: ${gap[4]}.`)];
  if (!isDesktop(pane)) return terminalElements(shown);
  return desktopElements(shown, pane.computer === row.computer ? (await item("details", view.row)).mark : null);
}

let stageDrawings = 0;

async function drawStage() {
  const row = rows[view.row], drawing = ++stageDrawings;
  const tab = (pane) => button(`${pane.computer} ${pane.title}`, pane === view.pane, () => showPane(pane));
  byId("panes").replaceChildren(...openPanes(row).map(tab));
  const chosen = byId("panes").querySelector("[aria-pressed=true]");
  if (chosen) byId("panes").scrollLeft += chosen.getBoundingClientRect().left - byId("panes").getBoundingClientRect().left - 100;
  byId("sides").replaceChildren(...["Before", "After"].map((label, side) => button(label, side === view.side, () => showSide(side))));
  const made = await screenElements(view.pane, row);
  if (drawing !== stageDrawings) return;
  byId("screen").replaceChildren(...made);
  scrollWithin(byId("screen"), byId("screen").querySelector(".terminal mark") ?? byId("screen").querySelector(".cursor"));
}

function showPane(pane) {
  view.pane = pane;
  drawStage();
}

function showSide(side) {
  view.side = side;
  drawStage();
}

function stepPane(by) {
  const open = openPanes(rows[view.row]);
  if (open.length) showPane(open.at((open.indexOf(view.pane) + by) % open.length));
}
