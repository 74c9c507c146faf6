// Moves text between the person's clipboard and the desktop, each time on a gesture of theirs.

import { openDialog, toast } from "./bar.js";
import { give, on, send } from "./link.js";
import { element, isDriving, onChange } from "./state.js";

const MAX_PASTE = 20000;
const COPY_MS = 15000;
const [dialog, box] = [element("paste-dialog"), element("paste-box")];
const awaited = new Map(); // what to do with the answer to each copy, by its id
let lastId = 0;
let copying = null; // a promise of the text of the latest copy that worked, while one is on its way

// Presses `keys` on the desktop and copies what they copied. Without keys: what was selected or copied last.
export async function copy(keys) {
  if (!isDriving()) return;
  const text = fetchCopied(keys);
  const written = writeClipboard(text);
  const earlier = copying;
  const mine = (copying = written.then(() => text).catch(() => earlier));
  try {
    await written;
    const count = [...(await text)].length;
    toast(`Copied ${count.toLocaleString("en")} character${count === 1 ? "" : "s"}.`);
  } catch {
    const refused = "Your browser did not let this page write to your clipboard. Allow that, then press Copy.";
    toast(await text.then(() => refused, (error) => error.message), "problem");
  }
  if (copying === mine) copying = null;
}

function fetchCopied(keys) {
  const id = ++lastId;
  send({ type: "copy", id, chord: keys && { type: "chord", keys } });
  const nothing = `Nothing was copied. Select text first${keys ? "; in a terminal, then press Copy" : ""}.`;
  return new Promise((resolve, reject) => {
    awaited.set(id, ({ text, problem }) => (text ? resolve(text) : reject(new Error(problem ?? nothing))));
    setTimeout(() => answer({ id, problem: "Nothing was copied: the desktop did not answer." }), COPY_MS);
  });
}

function answer(message) {
  awaited.get(message.id)?.(message);
  awaited.delete(message.id);
}

async function writeClipboard(text) {
  if (navigator.clipboard && window.ClipboardItem) {
    // Safari takes a write only during the gesture itself, but then waits for its text.
    const blob = text.then((ready) => new Blob([ready], { type: "text/plain" }));
    blob.catch(() => {});
    return navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
  }
  // A page that is neither on loopback nor served with TLS has only the older way.
  const ready = await text;
  const fill = (event) => {
    event.clipboardData.setData("text/plain", ready);
    event.preventDefault();
  };
  addEventListener("copy", fill);
  const isWritten = document.execCommand("copy");
  removeEventListener("copy", fill);
  if (!isWritten) throw new Error("refused");
}

function insertion(text) {
  if (!text) {
    toast("Nothing was pasted: your clipboard holds no text.", "problem");
  } else if (text.length > 2 * MAX_PASTE || [...text].length > MAX_PASTE) {
    const limit = `a desktop takes ${MAX_PASTE.toLocaleString("en")} characters at most`;
    toast(`Nothing was pasted: ${limit}. Put longer text in a file from a shell.`, "problem");
  } else {
    return { type: "insert", text };
  }
  return null;
}

// A paste right behind a copy is of the copied text, which the clipboard does not have yet.
export function paste(text) {
  give(Promise.resolve(copying).then((copied) => insertion(copied ?? text)));
}

function pasteFromBox(text) {
  dialog.close();
  paste(text);
}

element("copy").onclick = () => copy(null);
element("paste").onclick = async () => {
  try {
    paste(await navigator.clipboard.readText());
  } catch {
    if (isDriving()) openDialog(dialog);
  }
};
box.onpaste = (event) => {
  event.preventDefault();
  event.stopPropagation();
  pasteFromBox(event.clipboardData.getData("text/plain"));
};
element("paste-done").onclick = () => pasteFromBox(box.value);
element("paste-cancel").onclick = () => dialog.close();
dialog.onclose = () => (box.value = "");
on("copied", answer);
onChange(() => isDriving() || dialog.close());
