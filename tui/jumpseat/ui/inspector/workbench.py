"""Calls one tool by hand, again or under another prefix, and compares the results."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Container, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import AnyEvent, CallFinished
from jumpseat.protocol.inspect import Guess, ToolInfo
from jumpseat.protocol.records import CallDetail, Json, LogEntry
from jumpseat.protocol.requests import StartCall
from jumpseat.protocol.source import Controls, Source
from jumpseat.text import one_line
from jumpseat.ui.calls.details import CallDetails
from jumpseat.ui.heading import Heading
from jumpseat.ui.highlight import code
from jumpseat.ui.inspector.arguments import as_command
from jumpseat.ui.inspector.form import Form
from jumpseat.ui.inspector.lists import Choose
from jumpseat.ui.inspector.pages import difference
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import bind
from jumpseat.ui.panel import set_titles
from jumpseat.ui.passage import Passage


class Workbench(Screen[None]):
    """With `logged`, it starts from that call. `guesses` are what a name that no tool has may have meant."""

    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-roomy")]
    DEFAULT_CSS = """
    Workbench > Container { layout: horizontal; }
    Workbench Form { max-width: 70; }
    Workbench #outcome { width: 1.5fr; }
    Workbench.-roomy #results { layout: horizontal; }
    Workbench #results { height: 1fr; }
    Workbench #difference { height: auto; max-height: 35%; padding: 0 1; }
    Workbench #guesses { padding: 0 1; }
    """
    BINDINGS = [
        bind("workbench.call", "enter", "call", "call", "Call the tool with these arguments.", first=True),
        bind("workbench.send", "ctrl+s", "send", "call", "Call it, also from the JSON editor.", first=True),
        bind(
            "workbench.elsewhere",
            "ctrl+o",
            "elsewhere",
            "other prefix",
            "Make this call under another prefix, and compare the results.",
            show=True,
        ),
        bind(
            "workbench.json",
            "ctrl+r",
            "switch",
            "form/JSON",
            "Switch between the form and raw JSON.",
            show=True,
        ),
        bind(
            "workbench.copy",
            "ctrl+y",
            "copy",
            "copy",
            "Copy this as a `jumpseat call` command.",
            show=True,
            priority=True,
        ),
        bind(
            "workbench.back", "escape", "dismiss", "back", "Return to the tools.", first=True, priority=True
        ),
    ]

    def __init__(
        self,
        source: Source,
        controls: Controls,
        tools: Sequence[ToolInfo],
        tool: ToolInfo,
        logged: CallDetail | None = None,
        guesses: Sequence[Guess] = (),
    ) -> None:
        super().__init__()
        self.source, self.controls = source, controls
        self._tools, self._tool, self._logged, self._guesses = tools, tool, logged, guesses
        self._heading = Heading("CALL")
        self._form = Form(tool.schema, logged.arguments if logged else {})
        self._earlier, self._latest = CallDetails(source, controls), CallDetails(source, controls)
        self._verdict = Passage()
        self._difference = VerticalScroll(self._verdict, id="difference", classes="panel")

    def compose(self) -> ComposeResult:
        yield self._heading
        if self._logged and self._guesses:
            likeliest = self._guesses[: 3 if self.app.size.height >= 30 else 1]
            meant = (f"\n  {one_line(guess.name)}: {one_line(guess.reason)}" for guess in likeliest)
            said = f"No tool is named {one_line(self._logged.entry.tool)}. The agent probably meant:"
            yield Static(Content.assemble((said, "bold $warning"), *meant), id="guesses")
        with Container():
            yield self._form
            results = Container(self._earlier, self._latest, id="results")
            yield Vertical(results, self._difference, id="outcome")
        yield KeyBar()

    def on_mount(self) -> None:
        self._cancel = self.source.subscribe(self._changed)
        self._earlier.display = self._difference.display = False
        self._heading.say(
            Content.styled(one_line(self._tool.name), "bold"), Content.styled("as the person", "$text-muted")
        )
        set_titles(self._form, Content("Arguments"))
        set_titles(self._latest, Content("Result"))
        set_titles(self._difference, Content("Difference"))
        if self._logged:
            self._latest.show(self._logged.entry.id)

    def on_unmount(self) -> None:
        self._cancel()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"call": not self._form.is_raw, "send": self._form.is_raw}.get(action, True)

    async def action_call(self) -> None:
        if (arguments := self._form.checked()) is not None:
            await self._start(self._tool.name, arguments)

    async def action_send(self) -> None:
        await self.action_call()

    def action_switch(self) -> None:
        self._form.switch()

    def action_copy(self) -> None:
        command = as_command(self._tool.name, self._form.value())
        self.app.copy_to_clipboard(command)
        self.notify(command, title="Copied")

    def action_elsewhere(self) -> None:
        self.run_worker(self._elsewhere())

    async def _elsewhere(self) -> None:
        tool = self._tool
        twins = [t for t in self._tools if t.own_name == tool.own_name and t.computer and t.name != tool.name]
        if not twins:
            raise JumpseatError("unsupported", f"No other computer has {tool.own_name}.")
        if (arguments := self._form.checked()) is None:
            return
        choice = Choose("Make this call as", [(twin.name, twin.computer or "") for twin in twins])
        if name := await self.app.push_screen_wait(choice):
            kept = {key: value for key, value in arguments.items() if key != "target" or tool.computer}
            await self._start(name, kept)

    async def _start(self, name: str, arguments: Json) -> None:
        id = await self.controls.request(StartCall(name, arguments))
        if self._latest.shown is not None:
            self._earlier.display = True
            self._earlier.show(self._latest.shown)
        self._latest.show(id)
        self._compare()

    def _changed(self, event: AnyEvent | None, entry: LogEntry | None) -> None:
        if isinstance(event, CallFinished) and event.id in (self._earlier.shown, self._latest.shown):
            self._compare()

    def _compare(self) -> None:
        self._difference.display = False
        self.run_worker(self._show_difference(), group="difference", exclusive=True)

    async def _show_difference(self) -> None:
        if self._earlier.shown is None or self._latest.shown is None:
            return
        before = await self.source.call(self._earlier.shown)
        after = await self.source.call(self._latest.shown)
        # Where only one of them failed, every line differs, and the results need the room.
        if before.result and after.result and before.result.is_error == after.result.is_error:
            names = before.entry.tool, after.entry.tool
            diff = await asyncio.to_thread(difference, _compared(before), _compared(after), *names)
            same = Content.styled("The results are the same.", "$success")
            self._verdict.update(code(diff, "diff") if diff else same)
            self._difference.display = True


def _compared(call: CallDetail) -> object:
    """A result without its timing, which always differs. Pictures compare by their content's hash."""
    assert call.result is not None
    if call.result.structured is None:
        return call.result.content
    fields = {key: value for key, value in call.result.structured.items() if key != "duration_ms"}
    pictures = [block.get("blob") for block in call.result.content if block.get("type") == "image"]
    return {**fields, "(pictures)": pictures} if pictures else fields
