// What the daemon calls. An answer is JSON text, with the count of elements that wait for `learn`.

const functions = {
  viewOfTab,
  viewOfFrameWith,
  look,
  outline,
  controlAt,
  useRef,
  nextFrame,
  asksForDownload,
};
const whole = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

// One round trip for what a click waits on.
functions.controlInTab = (windows, ...given) => {
  const view = viewOfTab(windows);
  return view && controlAt(view, ...given);
};

return {
  learn,
  nextUnknown: () => unknown.pop(),
  elementOf,
  async run(name, given) {
    const value = (await functions[name](...given)) ?? null;
    return JSON.stringify({ value, unknown: unknown.length }, whole);
  },
};
