// What the page knows of its link and its computer.

export const state = {
  status: null, // the daemon's latest, which is null while there is no socket
  trouble: "connecting", // why the page is not live, or null
  hadControl: false, // whether the takeover was this page's when the trouble began
  isPersons: false,
  wasPrivate: false,
};

const listeners = [];

export function onChange(listener) {
  listeners.push(listener);
}

export function update(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

// Who has the computer, or null if the page cannot be sure.
export function phase() {
  return state.trouble ? null : state.status.phase;
}

export function isDriving() {
  return state.isPersons && phase() === "held";
}

export function element(id) {
  return document.getElementById(id);
}
