"""Makes the core, the features and the endpoints, and starts and stops them in order."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from functools import partial

from jumpseat import clock, settings_file
from jumpseat.attached.servers import AttachedServers
from jumpseat.away.notifier import Notifier
from jumpseat.away.presence import Presence
from jumpseat.changes import witness
from jumpseat.changes.manager import Changes
from jumpseat.conversations.recorder import Conversations
from jumpseat.core.actors import Actors
from jumpseat.core.approvals import Approvals
from jumpseat.core.asks import Asks
from jumpseat.core.background import Background
from jumpseat.core.bus import Bus
from jumpseat.core.catalog import Catalog
from jumpseat.core.computer import Commons
from jumpseat.core.computers import Computers
from jumpseat.core.footholds import UNREACHED
from jumpseat.core.hosts import Hosts
from jumpseat.core.kept_agents import KeptAgents
from jumpseat.core.kept_calls import KeptCalls
from jumpseat.core.ledger import Ledger
from jumpseat.core.live_settings import LiveSettings
from jumpseat.core.meter import Meter
from jumpseat.core.operations import Operations
from jumpseat.core.outputs import Outputs
from jumpseat.core.pipeline import Pipeline
from jumpseat.core.questions import Questions
from jumpseat.core.resolver import Resolver
from jumpseat.core.sessions import Sessions
from jumpseat.core.takeovers import Takeovers
from jumpseat.core.target_host import make_target
from jumpseat.core.tool import Tool
from jumpseat.desktop.part import Desktop
from jumpseat.endpoints.agentenv.lazy import LazyDrivers
from jumpseat.endpoints.control.calls import CallRequests
from jumpseat.endpoints.control.changes import ChangeRequests
from jumpseat.endpoints.control.computers import ComputerRequests
from jumpseat.endpoints.control.desktop import DesktopRequests
from jumpseat.endpoints.control.exec import ExecRequests
from jumpseat.endpoints.control.inspect import InspectRequests
from jumpseat.endpoints.control.reruns import RerunRequests
from jumpseat.endpoints.control.server import ControlServer
from jumpseat.endpoints.control.session import SessionRequests
from jumpseat.endpoints.control.shells import ShellRequests
from jumpseat.endpoints.control.takeover import TakeoverRequests
from jumpseat.endpoints.mcp.agents import Agents
from jumpseat.endpoints.mcp.http_listener import HttpListener
from jumpseat.endpoints.mcp.relay_listener import RelayListener
from jumpseat.endpoints.toolbox.box import toolbox
from jumpseat.endpoints.toolbox.install import install_skill
from jumpseat.endpoints.viewer import Viewer
from jumpseat.errors import JumpseatError
from jumpseat.links.bridge import remove_stale
from jumpseat.links.download import Downloads
from jumpseat.links.server import Links
from jumpseat.paths import Paths, private_folder
from jumpseat.reruns.manager import Reruns
from jumpseat.runs.manager import Runs
from jumpseat.settings import Settings
from jumpseat.shells.manager import Shells
from jumpseat.skills.folders import Skills
from jumpseat.tools import runs as run_tools
from jumpseat.tools import workstation
from jumpseat.tools.desktop import agentenv, keyboard, looking, pointer
from jumpseat.tools.desktop.compute import compute_computer
from jumpseat.tools.desktop.screenshot import computer_screenshot
from jumpseat.tools.edit import compute_edit
from jumpseat.tools.exec import compute_exec
from jumpseat.tools.files import compute_read_file, compute_write_file
from jumpseat.tools.grep import compute_grep
from jumpseat.tools.links import compute_download, compute_preview
from jumpseat.tools.shell import compute_shell
from jumpseat.tools.target import compute_target
from jumpseat.tools.view import compute_view

_FAREWELL_SECONDS = 0.05  # for the last answers to be sent
_log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def serving(paths: Paths) -> AsyncIterator[Daemon]:
    """A daemon in this process. The caller makes sure that it is the only one for `paths`.

    When it closes, every process that it started has ended.
    """
    private_folder(paths.state)
    remove_stale(private_folder(paths.sockets))
    for stale in (paths.control_socket, paths.agent_socket):
        stale.unlink(missing_ok=True)
    daemon = Daemon(paths, await asyncio.to_thread(settings_file.load, paths))
    definitions = await daemon.computers.read()  # first, so that a start that fails leaves no empty session
    await daemon.ledger.read()
    await daemon.sessions.begin_first()
    try:
        daemon.ledger.open()
        await daemon.computers.load(definitions)
        await daemon.start()
    except BaseException:
        if not daemon.state.continues:  # A start that fails must not end an earlier daemon's work.
            await daemon.close()
        raise
    try:
        yield daemon
    finally:
        await daemon.close()


def built_in_tools() -> dict[str, Tool]:
    """By own name, for those who only read about them."""
    return Daemon(Paths.find(), Settings()).catalog.built_in


class Daemon:
    """Making one touches no file and starts nothing. No piece is ever handed the whole."""

    def __init__(self, paths: Paths, settings: Settings) -> None:
        self.paths = paths
        self.bus = bus = Bus()
        self.state = bus.state
        self.background = background = Background()
        self.settings = LiveSettings(paths, settings, bus)
        self.ledger = ledger = Ledger(paths.ledger)
        self.actors = Actors(bus)
        self.questions = Questions(bus)
        self.asks = Asks(paths.state / "asks.json", bus, background, self.actors)
        self.catalog = Catalog(self.settings)
        self.outputs = Outputs(paths.state)
        self.operations = Operations(self.outputs)

        self.shells = Shells(paths.state / "shells.json", paths.recordings, bus, ledger)
        self.runs = Runs(self.outputs, ledger)
        self.links = Links(bus, background, self.settings)
        self.downloads = Downloads(paths.state / "downloads", self.links)
        self.skills = Skills(self.settings, background)
        self.presence = Presence(bus)
        self.notifier = Notifier(bus, self.settings, self.presence)
        self.attached = AttachedServers(self.catalog)

        locators = {
            "shell": self.shells.computer_of,
            "run": self.runs.computer_of,
            "operation": self.operations.computer_of,
            "output": self.outputs.computer_of,
        }
        resolver = Resolver(self.catalog, locators)
        self.approvals = Approvals(bus=bus, settings=self.settings, resolver=resolver)
        self.pipeline = Pipeline(
            bus=bus,
            background=background,
            settings=self.settings,
            catalog=self.catalog,
            resolver=resolver,
            approvals=self.approvals,
            operations=self.operations,
            witness=witness,
            kept=KeptCalls(ledger, self.actors, resolver),
        )
        self.hosts: Hosts = Hosts(self.pipeline.new_id, lambda *changed: self.computers.redefine(*changed))
        announcers = [self.pipeline.announce_all, self.hosts.announce_all]
        self.sessions = Sessions(paths.recordings, self.settings, bus, ledger, announcers)
        self.takeovers = Takeovers(calls=self.pipeline.calls, asks=self.asks, ledger=ledger)
        commons = Commons(
            bus=bus,
            background=background,
            settings=self.settings,
            actors=self.actors,
            questions=self.questions,
            ledger=ledger,
            make_target=partial(make_target, self.hosts),
            starters=[
                lambda *started: self.changes.start(*started),
                Desktop.stand_by,
                self.attached.start,
                Meter.start,
            ],
        )
        self.computers: Computers = Computers(paths, commons, self.catalog, self.takeovers, self.asks)
        self.changes: Changes = Changes(
            bus=bus,
            background=background,
            settings=self.settings,
            computers=self.computers,
            new_id=self.pipeline.new_id,
        )

        self.agents = Agents(
            bus=bus,
            settings=self.settings,
            actors=self.actors,
            computers=self.computers,
            catalog=self.catalog,
            pipeline=self.pipeline,
            skills=self.skills,
            conversations=Conversations(bus),
        )
        self.relays = RelayListener(paths.agent_socket, self.agents, background)
        self.http = HttpListener(paths.state / "http.json", self.agents, background)
        self.drivers = LazyDrivers(paths.state / "drivers.json", self.pipeline)
        self.viewer = Viewer(links=self.links, computers=self.computers, takeovers=self.takeovers)
        self.control = ControlServer(paths.control_socket, bus, background)
        self.control.on_leave += [self.questions.person_left, self.takeovers.driver_left, self.presence.went]
        self.catalog.register(self._tools())

    def _tools(self) -> list[Tool]:
        """In the order that agents see."""
        return [
            compute_target(self.catalog, self.computers, self.asks, self.bus, self.notifier, self.settings),
            compute_exec(self.operations),
            compute_shell(self.shells),
            compute_read_file(),
            compute_write_file(),
            compute_edit(),
            compute_grep(),
            compute_view(),
            compute_computer(self.viewer.link),
            computer_screenshot(),
            *(make() for family in (looking, pointer, keyboard, agentenv) for make in family.TOOLS),
            compute_download(self.downloads),
            compute_preview(self.links, self.paths.sockets),
            *workstation.tools(self.outputs),
            *run_tools.tools(self.runs, self.catalog),
            toolbox(self.catalog, self.skills),
            install_skill(self.skills),
        ]

    def _requests(self) -> list[object]:
        person, bus, computers, pipeline = self.actors.person, self.bus, self.computers, self.pipeline
        reruns = Reruns(
            pipeline=pipeline,
            actors=self.actors,
            computers=computers,
            sessions=self.sessions,
            changes=self.changes,
        )
        return [
            CallRequests(
                person=person,
                bus=bus,
                pipeline=pipeline,
                approvals=self.approvals,
                hosts=self.hosts,
                runs=self.runs,
            ),
            ChangeRequests(bus=bus, computers=computers, changes=self.changes),
            ComputerRequests(computers=computers, catalog=self.catalog, questions=self.questions),
            DesktopRequests(computers=computers, viewer=self.viewer, drivers=self.drivers),
            ExecRequests(person=person, pipeline=pipeline),
            InspectRequests(agents=self.agents, http=self.http, computers=computers, catalog=self.catalog),
            RerunRequests(reruns),
            ShellRequests(person=person, computers=computers, shells=self.shells),
            TakeoverRequests(computers=computers, takeovers=self.takeovers, asks=self.asks),
            SessionRequests(
                bus=bus,
                computers=computers,
                sessions=self.sessions,
                settings=self.settings,
                questions=self.questions,
                presence=self.presence,
                started=clock.now(),
            ),
        ]

    async def start(self) -> None:
        # Who may see and do what is settled before anything is heard from a computer.
        KeptAgents(self.ledger, self.actors).restore()
        await self.asks.load()
        self.takeovers.restore(self.computers)
        await self.changes.load()
        await self.attached.restore(self.computers)
        await self.computers.take_up()
        await self.shells.load(self.computers)
        self.runs.take_up(self.computers)
        self.pipeline.take_up()
        await self.changes.finish_interrupted()
        await self.downloads.clear()
        self.agents.start()
        await self.relays.start()
        await self.http.reopen()
        deleting = self.sessions.keep_deleting_old(self.changes.free)
        for work in (self.settings.follow_file(), deleting, self.drivers.resume(), self.notifier.run()):
            self.background.spawn(work)
        await self.control.start(self._requests())

    async def hand_over(self) -> None:
        """Readies it to end as if it were killed, with every request answered and all written down."""
        await self.pipeline.hand_over()
        await asyncio.sleep(_FAREWELL_SECONDS)
        await self.asks.saved()
        with contextlib.suppress(JumpseatError):
            await self.bus.journal.flush()
        await self.ledger.flush()

    async def close(self) -> None:
        await asyncio.gather(self.computers.close(only_those_away=True), self.pipeline.close())
        features = [self.drivers.close, self.runs.close, self.links.close, self.downloads.clear]
        for close in (*features, self.control.close, self.http.close, self.relays.close):
            try:
                await close()
            except Exception:
                _log.exception("%s failed", close.__qualname__)
        self.outputs.close()
        await self.computers.close()
        await self.changes.close()
        await self.shells.close()
        await self.asks.saved()
        await self.background.close()
        await self.bus.journal.close()
        await self.ledger.close(kept=UNREACHED)
