// Draws the frames that the daemon sends, and sends a person's input while they have taken over.

const [screen, keys, notice, state, problem, actual] = ["screen", "keys", "notice", "state", "problem", "actual"]
  .map((id) => document.getElementById(id));
const BUTTONS = ["left", "middle", "right"];
const NOT_SENT = ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock", "NumLock", "Dead", "Process", "Unidentified"];
const NOTCH = 100; // pixels of scrolling that make one notch of the wheel

const socket = new WebSocket(new URL("ws", location.href).href.replace(/^http/, "ws"));
let driving = false;
let frame = {};
let picture = null;
let inOrder = Promise.resolve();

socket.onmessage = ({ data }) => {
  inOrder = inOrder.then(() => receive(data)).catch(() => {});
};
socket.onclose = () => {
  inOrder = inOrder.then(() => {
    setDriving(false);
    state.textContent = "Disconnected";
    show({ notice: "This link has ended, or is paused while a person has private control. Reload to try again." });
  });
};
actual.onchange = () => document.body.classList.toggle("actual", actual.checked);

async function receive(data) {
  if (data instanceof Blob) {
    const next = await createImageBitmap(data);
    picture?.close();
    picture = next;
    return;
  }
  const message = JSON.parse(data);
  if (message.frame) {
    show(message.frame);
    requestAnimationFrame(() => socket.send("drawn"));
  } else if (message.problem) {
    problem.textContent = message.problem;
  } else {
    document.title = `${message.computer} · Jumpseat`;
    document.getElementById("computer").textContent = message.computer;
    setDriving(message.mayDrive && Boolean(message.takeover));
    state.textContent = describe(message);
  }
}

function describe({ computer, takeover, mayDrive }) {
  if (!mayDrive) return takeover ? "Watching. A person has control." : "Watching. This link cannot give input.";
  if (!takeover) return `Watching. To drive, press t in Jumpseat or run: jumpseat take ${computer}`;
  return `You have ${takeover === "private" ? "private " : ""}control. Ctrl+Shift+V or ⌘V types your clipboard.`;
}

function setDriving(value) {
  driving = value;
  document.body.classList.toggle("driving", value);
  if (value) keys.focus();
  show(frame);
}

function show(next) {
  frame = next;
  notice.textContent = frame.notice ?? "";
  screen.hidden = Boolean(frame.notice) || !picture;
  if (screen.hidden) return;
  if (screen.width !== frame.width || screen.height !== frame.height) {
    Object.assign(screen, { width: frame.width, height: frame.height });
  }
  const pen = screen.getContext("2d");
  pen.drawImage(picture, 0, 0, frame.width, frame.height);
  if (driving) return;
  if (frame.mark?.points.length) {
    Object.assign(pen, { strokeStyle: "#f0a", lineWidth: 3 });
    pen.beginPath();
    frame.mark.points.forEach(([x, y]) => pen.lineTo(x, y));
    pen.stroke();
    pen.beginPath();
    pen.arc(...frame.mark.points.at(-1), 14, 0, 2 * Math.PI);
    pen.stroke();
  }
  if (frame.pointer) {
    const arrow = new Path2D(`M${frame.pointer[0]} ${frame.pointer[1]}v16l4-4l3 6l3-1l-3-6h5z`);
    Object.assign(pen, { fillStyle: "#ffd600", strokeStyle: "#000", lineWidth: 1 });
    pen.fill(arrow);
    pen.stroke(arrow);
  }
}

function send(action) {
  if (!driving) return;
  if (action.type !== "move") problem.textContent = "";
  socket.send(JSON.stringify(action));
}

function pointOf(event) {
  const box = screen.getBoundingClientRect();
  return {
    x: Math.floor(((event.clientX - box.left) * screen.width) / box.width),
    y: Math.floor(((event.clientY - box.top) * screen.height) / box.height),
  };
}

// The desktop is Linux, so a Mac's command key stands for Control.
function modifiersOf(event) {
  const held = { Control: event.ctrlKey || event.metaKey, Alt: event.altKey, Shift: event.shiftKey };
  return Object.keys(held).filter((name) => held[name]);
}

const pressed = new Set();
function button(event, down) {
  send({ type: "button", ...pointOf(event), down, button: BUTTONS[event.button], modifiers: modifiersOf(event) });
}
screen.onmousedown = (event) => {
  if (!driving || event.button >= BUTTONS.length) return;
  event.preventDefault();
  keys.focus();
  pressed.add(event.button);
  button(event, true);
};
onmouseup = (event) => pressed.delete(event.button) && button(event, false);
onmousemove = (event) => (event.target === screen || pressed.size) && send({ type: "move", ...pointOf(event) });
screen.oncontextmenu = () => !driving;

const scrolled = { x: 0, y: 0 };
screen.addEventListener("wheel", (event) => {
  if (!driving) return;
  event.preventDefault();
  const unit = event.deltaMode ? NOTCH / 3 : 1;
  for (const [axis, delta, ways] of [["x", event.deltaX, ["left", "right"]], ["y", event.deltaY, ["up", "down"]]]) {
    scrolled[axis] += delta * unit;
    while (Math.abs(scrolled[axis]) >= NOTCH) {
      send({ type: "wheel", ...pointOf(event), direction: ways[+(scrolled[axis] > 0)], modifiers: modifiersOf(event) });
      scrolled[axis] -= Math.sign(scrolled[axis]) * NOTCH;
    }
  }
}, { passive: false });

// Characters go through the hidden field, so that dead keys, input methods and pasting work as they do anywhere.
keys.onkeydown = (event) => {
  if (!driving || event.isComposing || NOT_SENT.includes(event.key)) return;
  const isCharacter = [...event.key].length === 1;
  const isComposed = event.getModifierState("AltGraph") || (event.altKey && !/^[ -~]$/.test(event.key));
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !isComposed;
  const isPaste = event.key.toLowerCase() === "v" && (event.metaKey || (event.ctrlKey && event.shiftKey));
  if ((isCharacter && !isShortcut) || isPaste) return;
  event.preventDefault();
  send({ type: "chord", keys: [...modifiersOf(event), isCharacter ? event.key.toLowerCase() : event.key] });
};
function sendTyped(event) {
  if (event.isComposing) return;
  if (keys.value) send({ type: "text", text: keys.value });
  keys.value = "";
}
keys.addEventListener("input", sendTyped);
keys.addEventListener("compositionend", sendTyped);
