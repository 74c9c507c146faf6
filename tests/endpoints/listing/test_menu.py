"""Which tools an agent is sent, and how the rest fit into its instructions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.core.clients import OTHER
from jumpseat.endpoints.listing import menu
from jumpseat.endpoints.listing.placement import Workspace
from jumpseat.protocol.inspect import Scope
from jumpseat.providers.mcp import McpSpec
from jumpseat.providers.sandbox import SandboxSpec
from support import upstream
from support.mcp import AsyncMcp


async def test_placement_comes_from_the_flag_then_the_workspace_then_settings(hub, home, configure, capfd):
    for name in ("compute_grep", "compute_view", "compute_edit", "toolbox"):
        await configure(f"tool_placement.{name}", "toolbox")
    (home / "project/deep").mkdir(parents=True)
    (home / "project/.jumpseat.toml").write_text(
        '[tool_placement]\ncompute_view = "direct"\ncompute_edit = "direct"\n'
        '"computer_pointer_*" = "direct"\n[approval]\n"*" = "deny"\n'
    )
    async with AsyncMcp(home, "--tool-placement", "*_edit=toolbox", cwd=home / "project/deep") as agent:
        tools = await agent.tools()
        assert {"compute_view", "toolbox", "sandbox_computer_pointer_up"} <= tools.keys()
        assert {"compute_grep", "compute_edit", "sandbox_compute_view"}.isdisjoint(tools)
        assert "- compute_grep: " in agent.instructions
    assert "Ignored: approval" in capfd.readouterr().err


async def test_people_are_told_when_the_menu_was_cut(hub, home, configure):
    await configure("skill_catalog_bytes", 300)
    async with AsyncMcp(home) as agent:
        assert "more, which toolbox search finds" in agent.instructions
    assert "cut to 300 bytes" in hub.state.problems["menu"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("ab 测", max_size=120), max_size=60), st.integers(256, 2000), st.integers(0, 300))
def test_the_menu_fits_and_drops_entries_only_after_descriptions(descriptions, budget, each):
    items = [menu.Item("Skills", f"skill-{n}", text) for n, text in enumerate(descriptions)]
    fitted = menu.fit(items, budget, each)
    assert len(fitted.text.encode()) <= budget
    assert fitted.text.count("- skill-") == len(items) - fitted.left_out
    assert not fitted.left_out or ": " not in fitted.text


@pytest.mark.parametrize(("servers", "skills"), [(1, 0), (6, 30), (2, 300)])
async def test_instructions_fit_a_models_client_and_lead_to_all_that_is_cut(hub, home, servers, skills):
    for number in range(skills):
        (folder := home / "skills" / f"skill-{number}").mkdir(parents=True)
        (folder / "SKILL.md").write_text(
            f"---\nname: {folder.name}\ndescription: {'Très utile. ' * 20}\n---\n"
        )
    for name in (f"up{number}" for number in range(servers)):
        await hub.computers.add(
            McpSpec(name=name, prefix=f"{name}_", mcp_command=f"{upstream.COMMAND} --awkward")
        )
    async with AsyncMcp(home, "--tool-placement", "up*=direct") as agent:
        text = agent.instructions
        assert len(text.encode()) <= 4000 and "notices" in text[:2048] and "prefix" in text[:200]
        assert 'toolbox {"open": "using-up0"}' in text
        assert (await agent.ok("toolbox", open="using-up0"))["content"].count("Mind the gap.") == 500
    if skills == 300:
        assert "which toolbox search finds" in text and "pass on no more" in hub.state.problems["menu"]
    else:
        assert text.count("- skill-") == skills and "menu" not in hub.state.problems


async def test_a_crowd_of_computers_leaves_the_menu_whole_and_a_slip_is_still_guessed(hub, agent):
    crowd = [SandboxSpec(name=f"desk{number}", prefix=f"desk{number}_") for number in range(300)]
    for spec in crowd:
        hub.computers._insert(spec)
    listing = hub.agents.listing(hub.catalog.toolsets(), Scope(), Workspace(), OTHER)
    assert "more, which compute_target lists" in listing.instructions and not listing.menu.left_out
    hint = (await agent.error("desk287_computer_scrennshot"))["hint"]
    assert hint == "Did you mean 'desk287_computer_screenshot'?"
