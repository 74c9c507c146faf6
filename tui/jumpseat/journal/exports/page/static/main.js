// Chooses a row, takes keys, and opens the page.

let naming;

function choose(number, pane) {
  view.row = number;
  view.pane = pane ?? paneFor(rows[number]);
  clearTimeout(naming); // Browsers limit how often the address may change.
  naming = setTimeout(() => history.replaceState(null, "", `#${encodeURIComponent(rows[number].id)}`), 200);
  byId("now").style.left = `calc(${places[number]} * (100% - 2px))`;
  revealRow();
  drawCount();
  drawDetails();
  drawStage();
}

const KEYS = {
  j: () => stepInList(1),
  k: () => stepInList(-1),
  ArrowDown: () => stepInList(1),
  ArrowUp: () => stepInList(-1),
  g: () => choose(list.shown[0]),
  G: () => choose(list.shown.at(-1)),
  e: () => stepInList(1, FILTERS.Failed),
  E: () => stepInList(-1, FILTERS.Failed),
  x: () => showSide(1 - view.side),
  "[": () => stepPane(-1),
  "]": () => stepPane(1),
  "/": () => byId("query").select(),
  n: () => stepToHit(1),
  N: () => stepToHit(-1),
  "?": () => byId("keys").showModal(),
};

addEventListener("keydown", (event) => {
  if (event.target === byId("query")) {
    if (event.key === "Enter") stepToHit(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") byId("list").focus();
    return;
  }
  const scrollsDetails = event.target === byId("details") && event.key.startsWith("Arrow");
  if (Object.hasOwn(KEYS, event.key) && !(event.ctrlKey || event.metaKey || byId("keys").open || scrollsDetails)) {
    event.preventDefault();
    KEYS[event.key]();
  }
});

// The row that the address names, or else the first call that failed, or else the first call.
function openingRow() {
  const tests = [
    (row) => `#${encodeURIComponent(row.id)}` === location.hash,
    (row) => row.kind === "call" && row.level === "error",
    (row) => row.kind === "call",
  ];
  return tests.map((test) => rows.findIndex(test)).find((number) => number >= 0) ?? rows.length - 1;
}

function open() {
  const calls = rows.filter((row) => row.kind === "call");
  const began = new Date(recording.start * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const failed = calls.filter(FILTERS.Failed).length;
  const facts = [began, duration(recording.length * 1000), counted(calls.length, "call"), failed && `${failed} failed`];
  document.title = byId("title").textContent = recording.title;
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  byId("notices").textContent = recording.notices.join(" ");
  byId("notices").hidden = !recording.notices.length;
  byId("stage").hidden = document.querySelector("main").classList.toggle("bare", !recording.panes.length);
  filterList("All");
  drawTimeline();
  choose(openingRow());
}

byId("help").onclick = KEYS["?"];
addEventListener("hashchange", () => choose(openingRow()));
addEventListener("resize", () => [drawTimeline, drawList].forEach((draw) => draw()));
matchMedia("(prefers-color-scheme: dark)").onchange = drawTimeline;
open();
