"""The inspector, against a real daemon."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from jumpseat import settings_file
from jumpseat.ui.inspector import arguments
from support.seated import seated
from support.waiting import eventually

SIZE = (170, 44)


async def inspect(seat, text=""):
    await seat.press("i")
    await seat.see("INSPECT", "SERVED NAME", "built-in")
    if text:
        await seat.press("slash", *text, "enter")
        await seat.see(f"with '{text}'")


def calls(hub):
    return [(e.actor, e.tool, e.outcome) for e in hub.state.log.values() if e.kind == "call"]


async def test_it_shows_what_is_sent_and_changes_access_and_placement(hub, local):
    async with seated(hub.paths, size=SIZE, computer="box") as seat:
        await inspect(seat, "shell")
        await seat.see(
            "Served as  box_compute_shell", "Own name   compute_shell", "use box_compute_exec", '"op"'
        )
        await seat.press("a")
        await seat.see("ask  (approval.box_compute_shell)")
        await seat.press("p")
        await seat.see("direct  (settings: box_compute_shell)")
        assert hub.settings.current == settings_file.load(hub.paths)
        assert hub.settings.current.tool_placement == {"box_compute_shell": "direct"}
        await seat.press("2")
        await seat.see("Instructions for box", "Skill")
        await seat.press("4", "enter")
        await seat.see("Only on sandbox", "computer_click", "compute_shell differs", '- "access": "ask"')
        assert "compute_exec differs" not in seat.text()


async def test_a_prefix_is_tried_and_checked_before_it_is_applied(hub, local):
    async with seated(hub.paths, size=SIZE, computer="box") as seat:
        await inspect(seat)
        await seat.press("P", "ctrl+u", *"sandbox_", "enter", "3")
        await seat.see("Trying the prefix 'sandbox_'", "error collision")
        await seat.press("y")
        await seat.told("has the prefix 'sandbox_' already")
        await seat.press("P", "ctrl+u", *"my-", "enter", "1")
        await seat.see("my-compute_exec", "checks pass")
        assert local.spec.prefix == "box_"
        await seat.press("y")
        await seat.gone("Trying")
        assert local.spec.prefix == "my-"


async def test_the_form_validates_then_calls_and_shows_a_picture(hub, local, tmp_path):
    Image.new("RGB", (64, 64), "red").save(picture := tmp_path / "red.png")
    async with seated(hub.paths, size=SIZE, computer="box") as seat:
        await inspect(seat, "view")
        await seat.press("enter")
        await seat.see("Arguments", "path*")
        await seat.press("enter")
        await seat.see("This is required.")
        assert calls(hub) == []
        seat.app.screen.focused.value = str(picture)
        await seat.press("enter")
        await seat.see("✓ ok in", "red.png (image/png")
        await eventually(lambda: seat.app.screen.query("Picture"))
        assert calls(hub) == [("person", "box_compute_view", "ok")]


async def test_a_logged_call_is_copied_edited_and_compared_under_another_prefix(hub, local, agent):
    await hub.computers.add(replace(local.spec, name="twin", prefix="twin_"))
    await agent.ok("box_compute_exec", command="echo '[b]one'")
    async with seated(hub.paths, size=SIZE, computer="box") as seat:
        await seat.click("✓ agent")
        await seat.press("i")
        await seat.see("CALL", "[b]one", "by agent")
        await seat.press("ctrl+y")
        assert shlex.split(seat.app.clipboard) == [
            "jumpseat",
            "call",
            "box_compute_exec",
            """{"command": "echo '[b]one'"}""",
        ]
        await seat.press("ctrl+o")
        await seat.see("Make this call as")
        await seat.press("G", "enter")
        await seat.see("The results are the same.", "on twin")
        await seat.press("ctrl+r")
        await seat.see('"command":')
        seat.app.screen.focused.text = '{"command": "echo two"'
        await seat.press("ctrl+s")
        await seat.told("not JSON")
        seat.app.screen.focused.text = '{"command": "echo two"}'
        await seat.press("ctrl+s")
        await seat.see('- "stdout": "[b]one', '+ "stdout": "two')
    assert calls(hub)[1:] == [("person", "twin_compute_exec", "ok"), ("person", "box_compute_exec", "ok")]


async def test_a_call_of_an_unknown_name_shows_what_was_meant(hub, local, agent):
    await agent.error("box_box_compute_exec", command="echo meant")
    async with seated(hub.paths, size=(80, 24)) as seat:
        await seat.see("There is no tool named", "i inspects this failure")
        await seat.press("i")
        await seat.see("probably meant", "box_compute_exec: ", "echo meant")
        await seat.press("enter")
        await eventually(lambda: calls(hub)[-1] == ("person", "box_compute_exec", "ok"))


@given(
    st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists, max_leaves=4),
    st.sampled_from([{}, {"type": "integer"}, {"type": ["string", "array"]}, {"anyOf": 3}]),
    st.text(),
)
def test_a_value_reads_back_from_its_field_unchanged(value, field, text):
    for original, schema in ((value, field), (text, {"type": "string"})):
        shown = arguments.to_text(original, schema)
        assert shown
        assert "\x1b" not in shown
        assert arguments.from_text(shown, schema) == original


@pytest.mark.parametrize("schema", [{"properties": 3}, {"type": "nonsense"}, {"$ref": "#/nowhere"}])
def test_a_broken_schema_objects_to_nothing(schema):
    assert arguments.mistakes({"a": 1}, schema) == {}
