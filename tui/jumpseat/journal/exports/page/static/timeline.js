// A lane for each computer and one for the conversation. A long pause takes little room.

const LANE_HEIGHT = 18;
const CONVERSATION = "(conversation)";
const NOWHERE = "(no computer)";
const laneOf = (row) => (isMessage(row) ? CONVERSATION : (row.computer ?? (row.level && NOWHERE)));
const lanes = [...new Set(rows.map(laneOf).filter(Boolean))];

// Each row's place from 0 to 1.
const places = (() => {
  const longest = Math.max(recording.length / 25, 0.001);
  let total = 0, last = 0;
  const sums = rows.map((row) => {
    total += Math.min(Math.max(row.at - last, 0), longest);
    last = row.at;
    return total;
  });
  return sums.map((sum) => sum / (total || 1));
})();

function placeOfTime(at) {
  const next = Math.min(countWhile(rows, (row) => row.at <= at), rows.length - 1), before = Math.max(next - 1, 0);
  const share = (at - rows[before].at) / (rows[next].at - rows[before].at || 1);
  return places[before] + Math.min(Math.max(share, 0), 1) * (places[next] - places[before]);
}

const rowAtPlace = (place) => Math.min(countWhile(places, (each) => each < place), rows.length - 1);

function drawTimeline() {
  const canvas = byId("marks"), width = canvas.clientWidth, pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas), inks = {};
  canvas.style.height = `${lanes.length * LANE_HEIGHT}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = lanes.length * LANE_HEIGHT * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);

  function bar(lane, from, to, colour, inset) {
    pen.fillStyle = inks[colour] ??= style.getPropertyValue(`--${colour}`);
    const top = lanes.indexOf(lane) * LANE_HEIGHT + inset;
    pen.fillRect(from * (width - 3), top, Math.max((to - from) * (width - 3), 3), LANE_HEIGHT - 2 * inset);
  }

  for (const lane of lanes) bar(lane, 0, 1, "line", 8.5);
  for (const [computer, start, end] of recording.holds) bar(computer, placeOfTime(start), placeOfTime(end), "accent", 6);
  // Failures and hits go last, on top.
  for (const isUrgent of [false, true]) {
    rows.forEach((row, number) => {
      if (!laneOf(row) || Boolean(row.level) !== isUrgent) return;
      const end = row.kind === "call" && row.ms ? placeOfTime(row.at + row.ms / 1000) : places[number];
      const colour = row.level ?? (row.kind === "call" ? "primary" : row.kind === "prompt" ? "accent" : "muted");
      bar(laneOf(row), places[number], Math.max(end, places[number]), colour, isUrgent ? 2 : 5);
    });
  }
  pen.fillStyle = "#e8b900";
  for (const number of view.hits.keys()) pen.fillRect(places[number] * (width - 3), 0, 3, 3);
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((place) => elapsed(place ? rows[rowAtPlace(place)].at : 0));
  byId("ticks").replaceChildren(...ticks.map((text) => element("span", "", text)));
}

function pointAtTimeline(event) {
  const box = byId("track").getBoundingClientRect(), place = (event.clientX - box.left) / box.width;
  const next = rowAtPlace(place), number = next && place - places[next - 1] < places[next] - place ? next - 1 : next;
  byId("track").title = `${elapsed(rows[number].at)} ${rows[number].tool} ${rows[number].summary ?? ""}`;
  if (event.buttons && number !== view.row) choose(number);
}

byId("lanes").append(...lanes.map((lane) => element("div", "", lane)));
byId("track").onpointerdown = byId("track").onpointermove = pointAtTimeline;
