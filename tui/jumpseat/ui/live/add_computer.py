"""The dialog that adds a computer, and stays open until it is ready or says why it is not."""

from __future__ import annotations

import asyncio
import re
import time

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.style import Style
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Static

from jumpseat.errors import JumpseatError
from jumpseat.protocol.requests import AddComputer
from jumpseat.protocol.source import Controls, Source
from jumpseat.providers.base import ComputerSpec
from jumpseat.text import one_line, printable
from jumpseat.ui.dialogs import Dialog, Field
from jumpseat.ui.keys import bind
from jumpseat.ui.passage import Passage

MAX_SUGGESTED_HOSTS = 8
_WITH_TOOLCHAINS = "also your pyenv, nvm, rustup…"

_KINDS = {
    "sandbox": "Isolated, with a home of its own and a desktop.",
    "ssh": "A host that your ssh config, agent and known_hosts reach.",
    "local": "This machine. Agents get your own rights on it.",
    "mcp": "An MCP server, whose tools are served under the prefix.",
    "pod": "In the cluster of kubectl's current context.",
    "vnc": "A desktop that a VNC server shows, with no shell.",
}
# Each row's label, and the kinds that have it.
_ROWS = {
    "host": ("Host", {"ssh"}),
    "hosts": ("", {"ssh"}),
    "server": ("Server", {"mcp"}),
    "image": ("Image", {"pod"}),
    "pod": ("Or pod", {"pod"}),
    "namespace": ("Within", {"pod"}),
    "address": ("Address", {"vnc"}),
    "name": ("Name", set(_KINDS)),
    "prefix": ("Prefix", set(_KINDS)),
    "mount": ("Mount", {"sandbox"}),
    "track": ("Track", {"ssh", "local"}),
    "network": ("Network", {"sandbox", "pod"}),
    "lend": ("Programs", {"sandbox"}),
}


class Choice(Widget, can_focus=True):
    """A few words on one line, of which one is chosen."""

    BINDINGS = [
        bind("choice.previous", "left", "turn(-1)", "previous", "Choose the word on the left."),
        bind("choice.next", "right,space", "turn(1)", "change", "Choose the word on the right.", show=True),
    ]

    class Changed(Message):
        pass

    def __init__(self, *words: str, id: str, value: str | None = None) -> None:
        super().__init__(id=id)
        self.words, self.value = words, value or words[0]

    def render(self) -> Content:
        chosen = "bold reverse $primary" if self.has_focus else "bold"
        options = []
        for word in self.words:
            sign, style = ("●", chosen) if word == self.value else ("○", "")
            options.append(Content.styled(f"{sign} {word} ", style).stylize(Style.from_meta({"word": word})))
        return Content(" ").join(options)

    def action_turn(self, by: int) -> None:
        self._choose(self.words[(self.words.index(self.value) + by) % len(self.words)])

    def on_click(self, event: events.Click) -> None:
        self._choose(event.style.meta.get("word", self.value))

    def _choose(self, word: str) -> None:
        self.value = word
        self.refresh()
        self.post_message(self.Changed())


class AddComputerDialog(Dialog[ComputerSpec]):
    """Answers with the new computer's definition."""

    AUTO_FOCUS = "#kind"
    BINDINGS = [
        bind("add.add", "enter", "add", "add", "Add the computer, and start it.", first=True),
        bind("add.next", "tab,down", "app.focus_next", "next field", "Move to the next field.", show=True),
        bind("add.previous", "shift+tab,up", "app.focus_previous", "field before", "Move back a field."),
    ]

    def __init__(self, source: Source, controls: Controls) -> None:
        super().__init__("Add a computer", classes="-asks-questions")
        self.source, self.controls = source, controls
        self._kind = Choice(*_KINDS, id="kind")
        self._network = Choice("proxy", "none", "host", id="network")
        self._lend = Choice("system's", _WITH_TOOLCHAINS, id="lend")
        self._fields = {
            "host": Field(placeholder="[USER@]HOST[:PORT], or an alias", id="host"),
            "server": Field(placeholder="A URL, or the command that starts it", id="server"),
            "image": Field(placeholder="For a new sandbox, as in python:3.12", id="image"),
            "pod": Field(placeholder="One that exists: NAME[/CONTAINER]", id="pod"),
            "namespace": Field(placeholder="A namespace, if not the context's own", id="namespace"),
            "address": Field(placeholder="HOST:PORT, as in localhost:5901", id="address"),
            "name": Field(id="name"),
            "prefix": Field(id="prefix"),
            "mount": Field(placeholder="A folder to share: HOST[:GUEST][:ro]", id="mount"),
            "track": Field(placeholder="A folder whose changes to show and undo", id="track"),
        }
        self._about, self._hosts = Passage(classes="about"), Passage()
        self._status = Passage(classes="status")
        self._aliases: list[str] = []
        self._since: float | None = None

    def body(self) -> ComposeResult:
        inputs: dict[str, Widget] = {
            **self._fields,
            "hosts": self._hosts,
            "network": self._network,
            "lend": self._lend,
        }
        with VerticalScroll(classes="form", can_focus=False):
            yield Horizontal(Static("Kind", classes="label"), self._kind, classes="row")
            yield self._about
            for key, (label, _) in _ROWS.items():
                yield Horizontal(Static(label, classes="label"), inputs[key], classes="row", id=f"row-{key}")
            yield self._status

    async def on_mount(self) -> None:
        from jumpseat.ssh_hosts import known_aliases

        self.set_interval(0.5, self._show_progress)
        self._aliases = [one_line(alias) for alias in await asyncio.to_thread(known_aliases)]
        self._fields["host"].suggester = SuggestFromList(self._aliases)
        self._adapt()

    def on_choice_changed(self) -> None:
        self._adapt()

    def on_input_changed(self, _: Input.Changed) -> None:
        self._adapt()

    def on_click(self, event: events.Click) -> None:
        if host := event.style.meta.get("host"):
            self._fields["host"].value = host

    def _text(self, key: str) -> str:
        """Empty for a row that this kind does not have."""
        return self._fields[key].value.strip() if self._has_row(key) else ""

    def _has_row(self, key: str) -> bool:
        is_attached = self._kind.value == "pod" and self._fields["pod"].value.strip()
        return self._kind.value in _ROWS[key][1] and not (key == "network" and is_attached)

    def _computer_name(self) -> str:
        """The name that is entered, else one that suits the rest."""
        host = re.sub(r"^.*@|:\d+$", "", self._text("host"))
        if not host[:1].isdigit():
            host = host.partition(".")[0]
        from_host = re.sub(r"[^A-Za-z0-9_-]+", "-", host)
        return self._text("name") or from_host.strip("-")[:15] or self._kind.value.replace("sandbox", "box")

    def _adapt(self) -> None:
        kind = self._kind.value
        self._about.update(_KINDS[kind])
        for key in _ROWS:
            self.query_one(f"#row-{key}").display = self._has_row(key)
        self._fields["name"].placeholder = one_line(self._computer_name())
        self._fields["prefix"].placeholder = one_line(f"{self._computer_name()}_")
        matching = [alias for alias in self._aliases if self._text("host") in alias][:MAX_SUGGESTED_HOSTS]
        hosts = [Content.styled(a, "$primary").stylize(Style.from_meta({"host": a})) for a in matching]
        self._hosts.update(Content.assemble(("From ssh config: ", "$text-muted"), Content("  ").join(hosts)))
        self.query_one("#row-hosts").display = kind == "ssh" and bool(hosts)

    def _spec(self) -> ComputerSpec:
        from jumpseat.providers.flags import make_spec

        kind, given = self._kind.value, {key: self._text(key) or None for key in self._fields}
        needed = {"ssh": "host", "mcp": "server", "vnc": "address", "pod": "image"}.get(kind)
        if needed and not (given[needed] or given["pod"]):
            self._fields[needed].focus()
            raise JumpseatError("invalid_argument", f"Enter the {needed}.")
        if given["image"] and given["pod"]:
            raise JumpseatError("invalid_argument", "Enter an image or a pod, not both.")
        is_url = self._text("server").startswith(("http://", "https://"))
        return make_spec(
            self._computer_name(),
            local=kind == "local",
            sandbox=kind == "sandbox",
            kubernetes=bool(given["image"]),
            ssh=given["host"],
            vnc=given["address"],
            mcp=given["server"] if is_url else None,
            mcp_command=None if is_url else given["server"],
            network=self._network.value if self._has_row("network") else None,
            toolchains=self._has_row("lend") and self._lend.value == _WITH_TOOLCHAINS,
            **{key: given[key] for key in ("prefix", "image", "pod", "namespace")},
            **{key: [given[key]] for key in ("mount", "track") if given[key]},
        )

    def action_add(self) -> None:
        if self._since is None:
            self._since = time.monotonic()
            self.run_worker(self._add())

    async def _add(self) -> None:
        try:
            spec = self._spec()
            self._show_progress()
            await self.controls.request(AddComputer(spec.as_json()))
            self.answer(spec)
        except JumpseatError as error:
            self._status.update(Content.styled(printable(str(error)[:2000]), "$error"))
            self.call_after_refresh(self._status.scroll_visible, animate=False)
        finally:
            self._since = None

    def _show_progress(self) -> None:
        if self._since is not None:
            name = self._computer_name()
            info = self.source.state.computers.get(name)
            step = one_line(info.cause or "", 300) if info and info.status == "provisioning" else ""
            text = f"Starting {one_line(name)}… {time.monotonic() - self._since:.0f} s"
            self._status.update(Content.assemble((text, "$primary"), ("\n" + step) * bool(step)))
            self.call_after_refresh(self._status.scroll_visible, animate=False)
