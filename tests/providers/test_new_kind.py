"""A kind of computer that nothing else has heard of is treated by its capabilities alone."""

import pytest

from jumpseat.core import computers_file
from jumpseat.providers.base import ComputerSpec
from jumpseat.providers.kinds import AnySpec
from jumpseat.targets.local import LocalTarget


class ScratchSpec(ComputerSpec, frozen=True, kw_only=True, tag="scratch"):
    always_has = ("shell", "home")
    kept = ("scratch",)
    label = "a scratch folder"

    async def make_target(self, host, around):
        (home := around.folder / "scratch").mkdir(parents=True, exist_ok=True)
        return LocalTarget(host, {**around.environment, "HOME": str(home), "SHELL": "/bin/sh"})


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    class Definitions(computers_file.Definitions, frozen=True):
        computers: tuple[AnySpec | ScratchSpec, ...] = ()

    monkeypatch.setattr(computers_file, "Definitions", Definitions)


async def test_it_gets_the_tools_the_takeover_and_the_reset_that_it_is_capable_of(hub, agent):
    computer = await hub.computers.add(ScratchSpec(name="pad", prefix="pad_"))
    await agent.ok("pad_compute_write_file", path="~/note", content="kept")
    assert (await agent.ok("compute_exec", target="scratch:pad", command="cat ~/note"))["stdout"] == "kept"
    assert (await agent.ok("pad_compute_shell", op="open", command="cat ~/note"))["output"] == "kept"
    assert (await agent.error("pad_computer_screenshot"))["code"] == "unsupported"

    hub.takeovers.take(computer)
    assert (await agent.error("pad_compute_exec", command="true"))["code"] == "input_busy"
    await hub.takeovers.hand_back(computer)

    await hub.computers.reset(computer)
    assert "its home is empty" in (await agent.notices())[-1]
    assert not (computer.folder / "scratch/note").exists() and not hub.state.shells
