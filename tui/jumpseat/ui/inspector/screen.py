"""The inspector's screen: pick a computer, and see or change what agents are sent of it."""

from __future__ import annotations

import asyncio
import os
import sys

from textual.app import ComposeResult
from textual.containers import Container, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import Screen

from jumpseat import settings_file
from jumpseat.errors import JumpseatError
from jumpseat.prefix import Prefix
from jumpseat.protocol import requests as rq
from jumpseat.protocol.attached import GetTrace
from jumpseat.protocol.inspect import Guess, GuessTool, Inspect, Inspection, Scope, ToolInfo
from jumpseat.protocol.source import Controls, Source
from jumpseat.text import counted, human_size, one_line
from jumpseat.ui.base_app import app_of
from jumpseat.ui.dialogs import Prompt
from jumpseat.ui.heading import Heading
from jumpseat.ui.inspector import pages
from jumpseat.ui.inspector.lists import Choose, Titles, ToolList
from jumpseat.ui.inspector.wire import WireScreen
from jumpseat.ui.inspector.workbench import Workbench
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import bind, shortcut
from jumpseat.ui.panel import set_titles
from jumpseat.ui.passage import Passage

_VIEWS = ("tools", "text", "checks", "compare", "wire")
_NEXT_ACCESS = {"allow": "ask", "ask": "deny", "deny": "allow"}
_BARE = "(no prefix)"
_BARE_TOOLS = "the tools with no prefix"


class InspectorScreen(Screen[None]):
    """With `call`, it goes on to that logged call, ready to be edited and sent again."""

    AUTO_FOCUS = "ToolList"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-roomy")]
    DEFAULT_CSS = """
    InspectorScreen.-roomy > Container { layout: horizontal; }
    InspectorScreen #page { padding: 0 1; }
    InspectorScreen #tabs { height: 1; padding: 0 1; text-wrap: nowrap; }
    InspectorScreen #trial { padding: 0 1; background: $warning; color: $background; text-style: bold; }
    """
    BINDINGS = [
        bind(
            "inspector.back", "escape", "back", "back", "Clear a trial or filter, or else leave.", first=True
        ),
        bind("inspector.call", "enter", "call", "call", "Call this tool by hand.", first=True),
        bind("inspector.pick", "c", "pick", "computer", "Pick a computer, or the tools with no prefix."),
        bind(
            "inspector.previous",
            "left_square_bracket",
            "step(-1)",
            "previous computer",
            "Go to the computer before.",
        ),
        bind(
            "inspector.next", "right_square_bracket", "step(1)", "next computer", "Go to the next computer."
        ),
        bind("inspector.tools", "1", "view('tools')", "tools", "List the tools as they are served."),
        bind("inspector.text", "2", "view('text')", "text", "Show the instructions, the skill and the menu."),
        bind(
            "inspector.checks",
            "3",
            "view('checks')",
            "checks",
            "Show what would trouble a client or a model.",
        ),
        bind("inspector.compare", "4", "compare", "compare", "Compare this computer's tools with another's."),
        bind(
            "inspector.wire", "5", "wire", "wire", "Show an attached server's messages, output and figures."
        ),
        bind(
            "inspector.access",
            "a",
            "access",
            "access",
            "Change to allow, ask or deny, in settings.",
            show=True,
        ),
        bind(
            "inspector.placement",
            "p",
            "placement",
            "place",
            "Move into or out of the toolbox, in settings.",
            show=True,
        ),
        bind(
            "inspector.try_prefix",
            "P",
            "try_prefix",
            "try prefix",
            "See another prefix before you apply it.",
            show=True,
        ),
        bind(
            "inspector.apply_prefix",
            "y",
            "apply_prefix",
            "apply it",
            "Give the computer the prefix on trial.",
        ),
        bind(
            "inspector.filter", "slash", "filter", "filter", "Show only the tools with some text.", show=True
        ),
        bind(
            "inspector.prefixed",
            "m",
            "prefixed",
            "--prefixed",
            "Switch to what `jumpseat mcp --prefixed` sends, and back.",
            show=True,
        ),
    ]

    def __init__(
        self, source: Source, controls: Controls, computer: str | None = None, call: str | None = None
    ) -> None:
        super().__init__()
        self.source, self.controls = source, controls
        self._computer, self._call = computer, call
        self._other: str | None = None
        self._view = "tools"
        self._filter = ""
        self._prefixed = False
        self._trial: dict[str, str] = {}
        self._inspection: Inspection | None = None
        self._heading, self._list, self._text = Heading("INSPECT"), ToolList(), Passage()
        self._tabs, self._banner = Passage(id="tabs"), Passage(id="trial")
        self._tools = Vertical(Titles(), self._list, classes="panel")
        self._page = VerticalScroll(self._text, id="page", classes="panel")

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._banner
        yield self._tabs
        yield Container(self._tools, self._page)
        yield KeyBar()

    def on_mount(self) -> None:
        self._banner.display = False
        self.run_worker(self._begin())

    async def _begin(self) -> None:
        inspection = await self._load()
        if self._call is None:
            return
        logged = await self.source.call(self._call)
        by_name = {tool.name: tool for tool in inspection.tools}
        guesses: list[Guess] = []
        if (tool := by_name.get(logged.entry.tool)) is None:
            guesses = await self.controls.request(GuessTool(logged.entry.tool, logged.arguments))
            tool = next((by_name[guess.name] for guess in guesses if guess.name in by_name), None)
        if tool is None:
            message = f"No tool is named {logged.entry.tool}, or anything like it."
            raise JumpseatError("invalid_argument", message)
        self._computer = tool.computer
        self._draw(tool.own_name)
        self.app.push_screen(Workbench(self.source, self.controls, inspection.tools, tool, logged, guesses))

    async def _load(self) -> Inspection:
        scope = Scope(prefixed=self._prefixed, folder=os.getcwd())
        self._inspection = await self.controls.request(Inspect(scope=scope, prefixes=self._trial))
        self._draw()
        return self._inspection

    def _draw(self, own_name: str | None = None) -> None:
        if (inspection := self._inspection) is None:
            return
        self._heading.say(*_headline(inspection, self._prefixed))
        guide = next((guide for guide in inspection.guides if guide.computer == self._computer), None)
        shown = f"{guide.computer}, prefix {guide.prefix or '(empty)'}" if guide else _BARE_TOOLS
        tabs = [self._tab(view) for view in _VIEWS]
        tabs.append(shortcut(self, "inspector.pick", shown).stylize("bold"))
        self._tabs.update(Content("  ").join(tabs))
        self._banner.display = bool(self._trial)
        for name, prefix in self._trial.items():
            trying = Content(f"Trying the prefix {prefix!r} on {name}.")
            apply = shortcut(self, "inspector.apply_prefix", "applies it", "underline")
            drop = shortcut(self, "inspector.back", "drops it", "underline")
            self._banner.update(Content("  ").join([trying, apply, drop]))
        own = [tool for tool in inspection.tools if tool.computer == self._computer]
        self._list.flagged = frozenset(finding.tool for finding in inspection.findings)
        self._list.nothing = "No tool matches." if own else "It has no tools yet. Refreshing it reads them."
        named = [tool for tool in own if self._filter in tool.name.casefold()]
        self._list.show(named or [t for t in own if self._filter in t.description.casefold()], own_name)
        matching = f", {self._list.count} with {self._filter!r}" if self._filter else ""
        set_titles(self._tools, Content(one_line(counted(len(own), "tool") + matching)))
        self._tools.display = self._view == "tools"
        self._draw_page(inspection)
        self.refresh_bindings()

    def _tab(self, view: str) -> Content:
        if view == self._view:
            return shortcut(self, f"inspector.{view}", view, "bold").stylize("reverse")
        return shortcut(self, f"inspector.{view}", view)

    def _draw_page(self, inspection: Inspection) -> None:
        if self._view == "text":
            title, page = "What agents read", pages.text_page(inspection, self._computer)
        elif self._view == "checks":
            title, page = "Checks of all computers", pages.checks_page(inspection)
        elif self._view == "compare" and self._computer and self._other:
            title = f"{self._computer} beside {self._other}"
            page = pages.comparison_page(inspection, self._computer, self._other)
        elif tool := self._list.current:
            title, page = tool.name, pages.tool_page(tool, inspection.findings)
        else:
            title, page = "", Content()
        set_titles(self._page, Content(one_line(title)))
        self._text.update(page)
        self._page.scroll_home(animate=False)

    def on_tool_list_moved(self) -> None:
        if self._inspection is not None:
            self._draw_page(self._inspection)

    @property
    def _tool(self) -> ToolInfo | None:
        """The tool to act on. A name that is only on trial cannot be called or given a rule."""
        return self._list.current if self._view == "tools" and not self._trial else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("call", "access", "placement"):
            return self._tool is not None
        if action == "apply_prefix":
            return bool(self._trial)
        return self._computer is not None if action == "try_prefix" else True

    async def action_back(self) -> None:
        if self._trial or self._filter:
            self._trial, self._filter = {}, ""
            await self._load()
        else:
            self.dismiss()

    def action_view(self, view: str) -> None:
        self._view = view
        self._draw()
        (self._list if view == "tools" else self._page).focus()

    def action_step(self, by: int) -> None:
        names = [None, *self.source.state.computers]
        at = names.index(self._computer) + by if self._computer in names else 0
        self._computer = names[at % len(names)]
        self.action_view("tools" if self._view == "compare" else self._view)

    def action_pick(self) -> None:
        def picked(name: str | None) -> None:
            if name:
                self._computer = None if name == _BARE else name
                self.action_step(0)

        choices = [(_BARE, _BARE_TOOLS), *self._choices()]
        self.app.push_screen(Choose("Inspect", choices), picked)

    def action_compare(self) -> None:
        def picked(name: str | None) -> None:
            if name:
                self._other = name
                self.action_view("compare")

        others = [choice for choice in self._choices() if choice[0] != self._computer]
        if self._computer is None or not others:
            hint = "Pick one, and add another."
            raise JumpseatError("unsupported", "Comparing takes two computers.", hint=hint)
        self.app.push_screen(Choose(f"Compare {self._computer} with", others), picked)

    async def action_wire(self) -> None:
        if self._computer is None:
            raise JumpseatError("unsupported", "Only an attached server has a wire.", hint="Pick one first.")
        await self.controls.request(GetTrace(self._computer, after=sys.maxsize))  # which any other refuses
        self.app.push_screen(WireScreen(self.controls, self._computer))

    def _choices(self) -> list[tuple[str, str]]:
        return [(info.name, f"{info.prefix}  {info.label}") for info in self.source.state.computers.values()]

    def action_call(self) -> None:
        if self._tool and self._inspection:
            self.app.push_screen(Workbench(self.source, self.controls, self._inspection.tools, self._tool))

    def action_filter(self) -> None:
        def entered(text: str | None) -> None:
            self._filter = self._filter if text is None else text.strip().casefold()
            self.action_view("tools")

        prompt = Prompt("Filter", "Text in a name or, failing that, in a description.", self._filter)
        self.app.push_screen(prompt, entered)

    async def action_prefixed(self) -> None:
        self._prefixed = not self._prefixed
        await self._load()

    async def action_access(self) -> None:
        if tool := self._tool:
            await self._set(f"approval.{tool.name}", _NEXT_ACCESS[tool.access])

    async def action_placement(self) -> None:
        if tool := self._tool:
            other = "toolbox" if tool.placement == "direct" else "direct"
            await self._set(f"tool_placement.{tool.name}", other)
            if (now := self._tool) and now.name == tool.name and now.placement == tool.placement:
                message = f"It stays {now.placement}: that is decided by {now.placed_by}."
                self.notify(message, severity="warning")

    async def _set(self, key: str, value: str) -> None:
        await asyncio.to_thread(settings_file.set_value, app_of(self).paths, key, value)
        await self.controls.request(rq.ReloadSettings())
        await self._load()
        self.notify(f"{key} = {value}", title="Saved in settings", timeout=3)

    def action_try_prefix(self) -> None:
        async def ask(name: str) -> None:
            text = "Nothing changes until you apply it. The checks run on what would be served."
            now = self._trial.get(name, self.source.state.computers[name].prefix)
            prefix = await self.app.push_screen_wait(Prompt(f"Try a prefix on {name}", text, now))
            if prefix is not None:
                self._trial = {name: Prefix(prefix.strip()).text}
                await self._load()

        if self._computer in self.source.state.computers:
            self.run_worker(ask(self._computer))

    async def action_apply_prefix(self) -> None:
        for name, prefix in self._trial.items():
            await self.controls.request(rq.SetPrefix(name=name, prefix=prefix))
        self._trial = {}
        await self._load()


def _headline(inspection: Inspection, prefixed: bool) -> tuple[Content, Content]:
    served = [tool.placement for tool in inspection.tools if tool.access != "deny"]
    listed = served.count("direct")
    size = f"{counted(listed, 'tool')} ({human_size(inspection.list_bytes)})"
    left = Content(f"with --prefixed, agents get {size}" if prefixed else f"agents get {size}")
    if len(served) > listed:
        left += Content.styled(f" + {len(served) - listed:,} by toolbox", "$text-muted")
    if cut := pages.menu_cut(inspection):
        left += Content.styled(f"  {cut}", "$warning")
    if not inspection.findings:
        return left, Content.styled("✓ checks pass", "$success")
    style = "bold $error" if any(f.severity == "error" for f in inspection.findings) else "bold $warning"
    return left, Content.styled(f"! {counted(len(inspection.findings), 'finding')}", style)
