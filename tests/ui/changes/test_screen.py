"""Changes in the log, in a call's details and on their own screen, live and in replay."""

import pytest

from jumpseat.journal import exports, imports
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import Tracking
from jumpseat.ui.replay.screen import ReplayScreen
from support.seated import seated
from support.waiting import eventually

APP = "import os\n\nRETRIES = 3\n\n\ndef run():\n    return RETRIES\n"


@pytest.fixture
async def day(project):
    """A project in which three calls and a person's editor have been at work."""
    project.write(**{"app.py": APP, "notes.txt": "[b]mine[/b] \x1b[2J\n"})
    project.sweep = await project.sh("rm notes.txt; sed -i s/3/2/ app.py")
    project.write(**{"app.py": (project / "app.py").read_text() + "# by hand\n"})
    project.tweak = await project.sh("sed -i 's/return R/return 1 + R/' app.py; mkdir dist; echo zebra > zoo")
    await project.sh("ls")
    await project.live.request(rq.FlushJournal())
    return project


def replayed(project, folder=None, **options):
    folder = folder or project.hub.bus.journal.folder
    return seated(project.hub.paths, screen=lambda: ReplayScreen(folder), **options)


async def test_a_row_says_what_its_call_changed_and_its_details_show_the_diffs_as_text(day):
    async with seated(day.hub.paths, size=(120, 70)) as seat:
        await seat.see("2 files +1 -2", "2 files +2 -1")
        await seat.press("up", "up", "enter")
        await seat.see(f"Changed by {day.sweep}", "D /project/notes.txt", "+RETRIES = 2", "-[b]mine[/b] ␛[2J")


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_a_line_of_a_file_leads_to_the_call_that_wrote_it(day, size):
    async with seated(day.hub.paths, size=size) as seat:
        await seat.see("C changes")
        await seat.press("C")
        await seat.see("3 files since the start", "outside +10 -2", "+    return 1 + RETRIES")
        await seat.press("v")
        await seat.see(f"after {day.tweak}", f"{day.sweep}   3 RETRIES = 2", "outside 8 # by hand")
        await seat.press("x")
        await seat.see(f"before {day.tweak}", "7     return RETRIES")
        await seat.press("G", "enter")
        await seat.told("No call wrote this")
        await seat.press("g", "down", "down", "enter")
        await seat.see(f"Changed by {day.sweep}")


async def test_it_searches_the_diffs_narrows_to_a_moment_and_follows_what_happens(day):
    async with seated(day.hub.paths) as seat:
        await seat.see("C changes")
        await seat.press("C")
        await seat.see("3 files")
        await seat.press("f")
        await seat.see("Find in the diffs")
        await seat.type("zebra\n")
        assert (
            "app.py "
            not in (await seat.see("1 file since the start with “zebra”", "▸   1 +zebra")).split("╭")[0]
        )
        await seat.press("escape")
        await seat.see("3 files")
        await seat.press("s")
        assert "/project/notes.txt" not in await seat.see("2 files since")
        await day.sh("touch later")
        await seat.see("3 files since", "A /project/later")

        await seat.press("l")
        await seat.see("/project/dist", "matches dist/")
        await seat.press("t")
        await seat.told("/project/dist is tracked")
        assert await day.changes(await day.sh("touch dist/a")) == {"dist/a": "added"}


async def test_u_undoes_the_newest_change_after_showing_what_will_happen(day):
    async with seated(day.hub.paths, size=(80, 24)) as seat:
        await seat.see("u undo")
        await seat.press("u")
        await seat.see(
            f"Undo {day.tweak}", "delete     /project/zoo", "Only tracked files come back", "y yes"
        )
        await seat.press("enter", "F", "n")
        await seat.gone("Undo")
        assert (day / "zoo").exists()
        await seat.press("u")
        await seat.see("Change 2 files on box?")
        await seat.press("y")
        await seat.told("Changed 2 files")
        assert not (day / "zoo").exists() and "return RETRIES" in (day / "app.py").read_text()


async def test_where_something_would_be_lost_only_the_key_for_force_goes_ahead(day):
    day.write(zoo="my own\n")
    async with seated(day.hub.paths, size=(80, 24)) as seat:
        await seat.see("u undo")
        await seat.press("u")
        assert "y yes" not in await seat.see("/project/zoo: it has been changed since", "F force")
        await seat.press("y")
        await seat.see("It takes force")
        await seat.press("F")
        await seat.told("Changed 2 files")
        assert not (day / "zoo").exists()


async def test_a_replay_finds_text_in_diffs_and_restores_and_forks_from_the_call(day):
    async with replayed(day) as seat:
        await seat.see("C changes", "2 files +1 -2")
        await seat.press("f")
        await seat.see("Find in this session")
        await seat.type("1 + RET")
        await seat.see("1 hit", "box app.py")
        await seat.press("enter")
        await seat.see(" exec cd /project && sed -i 's/return")
        await seat.press("Y")
        await seat.see("Fork box", f"{day.tweak} (cd")
        await seat.press("enter")
        await seat.told("box-2 is ready")
        await day.sh("test ! -e zoo && grep -q 'by hand' app.py", target="box-2")

        await seat.press("comma", "U")
        await seat.see(f"Restore box to before {day.sweep}", "overwrites a change from outside")
        await seat.press("y")
        await seat.told("Changed 3 files")
        assert (day / "app.py").read_text() == APP

        await seat.press("f")
        await seat.see("Find in this session")
        await seat.type("by hand\n")
        await seat.see("CHANGES", "+# by hand")
        await seat.press("v")
        await seat.see("after the change", "1 import os")


async def test_an_export_shows_diffs_but_no_whole_file_and_offers_no_undo(day, tmp_path):
    with (tmp_path / "out.zip").open("wb") as file:
        exports.export(day.hub.bus.journal.folder, file, exports.Options(redact=("RETRIES",)))
    with imports.opened(tmp_path / "out.zip") as opened:
        async with replayed(day, opened.folder) as seat:
            await seat.see("C changes")
            await seat.press("C")
            assert "undo" not in await seat.see("+    return 1 + *******")
            await seat.press("v")
            await seat.told("Only its diffs are here")


async def test_a_long_scan_shows_its_progress(project):
    async with seated(project.hub.paths, computer="box") as seat:
        await eventually(lambda: seat.workspace.computer == "box")
        project.computer.update(tracking=Tracking("scanning", "3,000 of 10,000 files"))
        await seat.see("Scanning box to track changes: 3,000 of 10,000 files")
        await project.sh("touch a")
        await seat.gone("Scanning")
