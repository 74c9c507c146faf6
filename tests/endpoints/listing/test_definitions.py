"""A tool's definition follows its computer."""

from msgspec.structs import replace

from jumpseat.daemon.wiring import built_in_tools
from jumpseat.endpoints.listing.definitions import definition


async def test_the_default_space_shows_in_the_point_tools_descriptions(hub):
    computer, tools = hub.computers.get("sandbox"), built_in_tools()

    def described(name):
        return definition(f"sandbox_{name}", hub.catalog.toolset(computer), tools[name])["description"]

    assert "frame space" in described("computer_click")
    await hub.computers.redefine(computer, replace(computer.spec, space="norm"))
    assert "norm space: 0 to 1000" in described("computer_click")
    assert "space" not in described("computer_type")
