// Builds elements and words. Recorded text only ever becomes a text node.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function button(label, isPressed, onPress) {
  const made = element("button", "", label);
  made.setAttribute("aria-pressed", isPressed);
  made.onclick = onPress;
  return made;
}

// A text as nodes, with the search's hits marked.
function marked(text = "") {
  const parts = view.pattern ? text.split(view.pattern) : [text];
  return parts.map((part, at) => (at % 2 ? element("mark", "", part) : part));
}

function elapsed(seconds) {
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}:` : "";
  const tenths = recording.length < 60 ? `.${Math.floor((seconds % 1) * 10)}` : "";
  return `${hours}${two((seconds % 3600) / 60)}:${two(seconds % 60)}${tenths}`;
}

function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60 ? `${minutes} min ${Math.floor(ms / 1000) % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const VERBS = { prompt: "asked", text: "said", thinking: "thought" };
const isWords = (row) => row.kind in VERBS;
const isMessage = (row) => isWords(row) || row.kind === "tool_use" || row.kind === "error";

// A row's sign, and the class that colours it.
function signOf(row) {
  if (row.level) return [row.outcome === "refused" ? "⊘" : "✗", row.level];
  const signs = { prompt: "›", text: "“", thinking: "~", takeover: "▶", bookmark: "◆", notice: "•", tool_use: "●" };
  if (row.kind in signs) return [signs[row.kind], "accent"];
  return row.outcome === "ok" ? ["✓", "ok"] : [row.outcome === "cancelled" ? "⊘" : "…", "muted"];
}
