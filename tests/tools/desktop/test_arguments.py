"""Bad arguments are refused with their cause, before anything is started."""

import pytest
from msgspec.structs import replace


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("computer_key", {"keys": ["ctrl", "s"]}, "'Control'"),
        ("computer_key", {"keys": ["Control+s"]}, "by itself"),
        ("computer_key", {"keys": []}, "at least 1"),
        ("computer_type", {"text": "a\x1bb"}, "U+001B"),
        ("computer_type", {"text": "a" * 20_001}, "20000"),
        ("computer_click", {"x": 1}, "both x and y"),
        ("computer_click", {"x": 1, "y": 1, "count": 4}, "3"),
        ("computer_drag", {"path": [[1, 1]]}, "at least 2"),
        ("computer_screenshot", {"quality": 50}, "jpeg"),
        ("computer_wait", {"ms": 60_001}, "60000"),
        ("compute_computer", {"action": "click"}, "needs x and y"),
        ("compute_computer", {"action": "hotkey"}, "needs keys"),
        ("compute_computer", {"action": "open_url", "url": "javascript:alert(1)"}, "not the URL of a page"),
        ("compute_computer", {"action": "open_url", "url": "--no-sandbox"}, "not the URL of a page"),
    ],
)
async def test_the_cause_is_named(hub, agent, tool, arguments, said):
    result = await agent.call(f"sandbox_{tool}", **arguments)
    assert result.structured["code"] == "invalid_argument"
    assert said in result.content[0]["text"]
    assert hub.computers.get("sandbox").info.status == "stopped"


async def test_reading_starts_no_desktop(hub, agent, sandbox_spec):
    await hub.computers.add(replace(sandbox_spec, network="none"))
    for arguments in ({"action": "read"}, {"action": "wait", "text": "a"}, {"action": "click", "label": "a"}):
        assert "No page is open" in (await agent.error("box_compute_computer", **arguments))["message"]
    assert hub.state.computers["box"].desktop == "off"
