// The list of calls and messages. Only the rows in view are elements.

const ROW_HEIGHT = 28;
const FILTERS = {
  All: () => true,
  Conversation: isMessage,
  Failed: (row) => row.level,
  Changes: (row) => row.changed,
};
const list = { filter: "All", shown: [] };

function filterList(name) {
  list.filter = name;
  list.shown = [...rows.keys()].filter((number) => FILTERS[name](rows[number]));
  byId("rows").style.height = `${list.shown.length * ROW_HEIGHT}px`;
  const offered = Object.entries(FILTERS).map(([each, test]) => [each, rows.filter(test).length]);
  byId("filters").replaceChildren(
    ...offered
      .filter(([, count]) => count)
      .map(([each, count]) => button(each === "All" ? each : `${each} ${count}`, each === name, () => pickFilter(each))),
  );
}

function pickFilter(name) {
  filterList(name);
  choose(list.shown[Math.min(placeInList(view.row), list.shown.length - 1)]);
}

const placeInList = (number) => countWhile(list.shown, (each) => each < number);

function rowElement(number, place) {
  const row = rows[number], [sign, colour] = signOf(row);
  const ending = row.ending ?? (["ok", "error"].includes(row.outcome) ? "" : row.outcome);
  const made = element(
    "div",
    `row ${row.kind}${view.hits.has(number) ? " hit" : ""}`,
    element("span", "time muted", elapsed(row.at)),
    element("span", `sign ${colour}`, sign),
    element("span", "tool", marked(isWords(row) ? row.actor : row.computer ? row.tool.replace(/computer?_/, "") : row.tool)),
    element("span", "summary", marked(row.summary), row.error && element("span", "error", "  ", marked(row.error))),
    row.changed && element("span", "end accent", row.changed),
    element("span", `end ${ending ? colour : "muted"}`, ending || (row.ms === undefined ? "" : duration(row.ms))),
  );
  made.style.top = `${place * ROW_HEIGHT}px`;
  made.setAttribute("role", "option");
  made.setAttribute("aria-selected", number === view.row);
  made.onclick = () => choose(number);
  return made;
}

function drawList() {
  const { scrollTop, clientHeight } = byId("list");
  const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - 10, 0);
  const inView = list.shown.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 20);
  byId("rows").replaceChildren(...inView.map((number, at) => rowElement(number, first + at)));
}

function revealRow() {
  if (list.shown[placeInList(view.row)] !== view.row) filterList("All");
  const box = byId("list"), top = placeInList(view.row) * ROW_HEIGHT;
  if (top < box.scrollTop || top + ROW_HEIGHT > box.scrollTop + box.clientHeight) {
    box.scrollTop = top - box.clientHeight / 2;
  }
  drawList();
}

function stepInList(by, test = () => true) {
  for (let at = placeInList(view.row) + by; at >= 0 && at < list.shown.length; at += by) {
    if (test(rows[list.shown[at]])) return choose(list.shown[at]);
  }
}

byId("list").addEventListener("scroll", drawList);
