// All that is known of the chosen row.

const DIFF_CLASSES = { "+": "added", "-": "removed", "@": "hunk" };

// Scrolls a box, and not the page around it, to its top or as far as it takes to show `inner`.
function scrollWithin(box, inner) {
  box.scrollTop = 0;
  if (inner) box.scrollTop = inner.getBoundingClientRect().bottom - box.getBoundingClientRect().bottom + 48;
}

function sectionElements([title, style, text]) {
  const diffLine = (line) => element("span", DIFF_CLASSES[line[0]], marked(`${line}\n`));
  const body = style === "diff" ? text.split("\n").map(diffLine) : marked(text);
  return [title && element("h3", "", marked(title)), text && element("pre", style, body)];
}

function headElements(row) {
  const [sign, colour] = signOf(row), hasOutcome = ["call", "command", "tool_use"].includes(row.kind);
  const facts = [
    row.ms !== undefined && `in ${duration(row.ms)}`,
    hasOutcome && `by ${row.actor}`,
    row.computer && `on ${row.computer}`,
    `at ${new Date((recording.start + row.at) * 1000).toLocaleTimeString()}`,
    row.kind === "call" && `(${row.id})`,
  ];
  return [
    element("h2", "", marked(isWords(row) ? `${row.actor} ${VERBS[row.kind]}` : row.tool)),
    element(
      "p",
      "muted",
      hasOutcome && element("b", colour, `${sign} ${row.ending ?? row.outcome} `),
      facts.filter(Boolean).join(" "),
    ),
    row.why && element("p", "", element("i", "", "“", marked(row.why), "”")),
  ];
}

async function pictureElement(number) {
  const address = await stored(`picture-${number}`);
  if (!address) return element("p", "muted", "A picture is not in the page.");
  const made = Object.assign(element("img"), { src: address, alt: "A picture that the call returned" });
  made.onclick = () => made.classList.toggle("full");
  return made;
}

let detailDrawings = 0;

async function drawDetails() {
  const row = rows[view.row], drawing = ++detailDrawings;
  const { sections, pictures } = await item("details", view.row);
  const isSaidBelow = isMessage(row) ? sections.length : sections.some(([title]) => title === "Command");
  const hasError = sections.some(([title]) => title === "The agent read");
  const made = [
    ...headElements(row),
    !isSaidBelow && row.summary && element("p", "", marked(row.summary)),
    !hasError && row.error && element("p", "error", marked(row.error)),
    ...sections.flatMap(sectionElements),
  ];
  if (drawing !== detailDrawings) return;
  byId("details").replaceChildren(...made.filter(Boolean));
  scrollWithin(byId("details"), byId("details").querySelector("mark"));
  const images = await Promise.all(pictures.map(pictureElement));
  if (drawing === detailDrawings) byId("details").append(...images);
}
