// Finds a text in rows, their details, and where it comes onto a screen.

let searches = 0;

// The rows at which a pane gains the text, each with that pane.
async function hitsOnScreens(has) {
  const inLines = (await wholeTable("lines")).map((spans) => has(spans.map(([text]) => text).join("")));
  const inLooks = (await wholeTable("looks")).map(([, , lines]) => lines.filter((line) => inLines[line]).length);
  const inTexts = (await wholeTable("texts")).map((texts) => texts.some(has));
  const inFrames = recording.frames.map(([, , , text]) => Number(inTexts[text] ?? 0));
  const byEnd = [...rows.keys()].sort((one, other) => rows[one].moments[1] - rows[other].moments[1]);
  return recording.panes.flatMap((pane) => {
    const counts = pane.steps.map(([, shown]) => (isDesktop(pane) ? inFrames : inLooks)[shown]);
    const gains = pane.steps.filter((_, at) => counts[at] > (counts[at - 1] ?? 0));
    const firstAfter = (moment) => byEnd[countWhile(byEnd, (number) => rows[number].moments[1] < moment)];
    // A call's own picture is taken a little after its end.
    const ownerOf = (moment, frame) =>
      isDesktop(pane) ? rows.findLastIndex((row) => row.moments[1] < moment && row.frames?.[1] === frame) : -1;
    const rowOf = ([moment, shown]) => [ownerOf(moment, shown), firstAfter(moment)].find((number) => number >= 0);
    return gains.map((step) => [rowOf(step), pane]).filter(([number]) => number !== undefined);
  });
}

async function search(text) {
  const own = ++searches, literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = text ? new RegExp(`(${literal})`, text === text.toLowerCase() ? "i" : "") : null;
  const has = (each) => Boolean(each) && pattern.test(each);
  const hits = pattern ? await hitsOnScreens(has) : [];
  (pattern ? await wholeTable("details") : []).forEach(({ sections }, number) => {
    const { tool, summary, error, why } = rows[number];
    const isInSections = sections.some(([title, style, body]) => has(body) || (style === "diff" && has(title)));
    if (isInSections || [tool, summary, error, why].some(has)) hits.unshift([number, null]);
  });
  if (own !== searches) return;
  view.pattern = pattern;
  view.hits = new Map(hits.sort(([one], [other]) => one - other));
  drawTimeline();
  if (view.hits.size) stepToHit(0);
  else choose(view.row);
}

// With 0, to the first from the chosen row on. It goes round at the ends.
function stepToHit(by) {
  const numbers = [...view.hits.keys()];
  if (!numbers.length) return;
  const at = countWhile(numbers, (number) => number < view.row + (by > 0 ? 1 : 0)) - (by < 0 ? 1 : 0);
  const number = numbers.at(at % numbers.length);
  view.side = 1;
  choose(number, view.hits.get(number));
}

function drawCount() {
  const at = [...view.hits.keys()].indexOf(view.row), all = view.hits.size;
  byId("count").textContent = !view.pattern ? "" : at < 0 ? counted(all, "hit") : `${at + 1} of ${all}`;
  byId("next-hit").hidden = byId("previous-hit").hidden = !all;
}

let typing;
byId("query").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => search(byId("query").value), 120);
};
byId("next-hit").onclick = () => stepToHit(1);
byId("previous-hit").onclick = () => stepToHit(-1);
