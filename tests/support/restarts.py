"""A daemon in a process of its own, with a computer named "box", for tests that kill it."""

import json
import os
import signal

import psutil
import pytest
from msgspec.structs import replace

from jumpseat import settings_file
from jumpseat.journal import casts
from jumpseat.protocol import requests as rq
from support.processes import until_gone
from support.waiting import until

KINDS = ["local", "sandbox", "container", "ssh"]


class Mortal:
    def __init__(self, cli):
        self.cli, self.paths = cli, cli.paths

    def request(self, request):
        with self.cli.connect() as person:
            return person.request(request)

    def call(self, tool, /, **arguments):
        """As the person."""
        result = self.request(rq.CallTool(tool, arguments))
        assert not result.is_error, result.content
        return result.structured

    def sh(self, command):
        return self.call("compute_exec", command=command)["stdout"]

    @property
    def state(self):
        return self.request(rq.GetState())

    def kill(self):
        with self.cli.connect() as person:
            daemon = psutil.Process(person.welcome.pid)
        os.kill(daemon.pid, signal.SIGKILL)
        until_gone([daemon])
        until(lambda: not daemon.is_running() or daemon.num_threads() == 1)

    def until_ready(self):
        until(lambda: self.state.computers["box"].status == "ready", lambda: self.state.computers)

    def screen(self, shell):
        return self.call("compute_shell", op="peek", session_id=shell, format="screen")["output"]

    def sessions(self):
        """Oldest first."""

        def began(folder):
            return json.loads((folder / "events.jsonl").read_text().splitlines()[1])["time"]

        self.request(rq.FlushJournal())
        return sorted(self.paths.recordings.glob("*/"), key=began)

    def recorded(self, shell):
        """Its output in all sessions, without the screen that each later one opens with."""
        texts = [
            [
                step.data
                for step in casts.steps(casts.find_casts(session, shell))
                if step.code == "o" and not step.fresh
            ]
            for session in self.sessions()
        ]
        first, *later = filter(None, texts)
        return "".join(first) + "".join("".join(each[1:]) for each in later)


def with_box(cli, request, kind):
    spec = request.getfixturevalue(f"{kind}_spec")
    cli.env = {**os.environ}
    if kind == "container":
        engine = request.getfixturevalue("podman_settings").container
        settings_file.set_value(cli.paths, "container.engine_args", list(engine.engine_args))
        settings_file.set_value(cli.paths, "container.run_args", list(engine.run_args))
    settings_file.set_value(cli.paths, "default_computer", "box")
    mortal = Mortal(cli)
    mortal.request(rq.AddComputer(replace(spec, network="none") if spec.kind == "sandbox" else spec))
    request.addfinalizer(cli.stop)  # while its host is still there
    return mortal


@pytest.fixture(params=KINDS)
def any_mortal(cli, request):
    return with_box(cli, request, request.param)


@pytest.fixture
def mortal(cli, request):
    return with_box(cli, request, "sandbox")
