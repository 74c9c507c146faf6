// The recording, whose tables are parsed a chunk at a time.
"use strict";

const byId = (id) => document.getElementById(id);
const recording = JSON.parse(byId("index").textContent);
const rows = recording.rows;
const loaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
const parsed = new Map();

// An element that the browser is still reading has nothing after it yet.
async function stored(id) {
  if (!parsed.has(id)) {
    if (!byId(id)?.nextSibling) await loaded;
    parsed.set(id, JSON.parse(byId(id)?.textContent ?? "null"));
  }
  return parsed.get(id);
}

async function item(table, number) {
  return (await stored(`${table}-${Math.floor(number / recording.chunk)}`))[number % recording.chunk];
}

async function wholeTable(table) {
  await loaded;
  const chunks = [];
  while (byId(`${table}-${chunks.length}`)) chunks.push(await stored(`${table}-${chunks.length}`));
  return chunks.flat();
}

// How many items at the start of an ordered list pass the test.
function countWhile(list, test) {
  let low = 0, high = list.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(list[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

// What is shown. `side` is 0 before the row and 1 after it, and `pattern` is that of the search.
const view = { row: 0, side: 1, pane: null, pattern: null, hits: new Map() };
