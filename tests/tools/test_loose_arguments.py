"""Arguments as models really write them."""

import pytest

from jumpseat.daemon.wiring import built_in_tools
from jumpseat.errors import JumpseatError


def test_null_is_as_if_left_out_in_every_tool():
    def outcome(tool, arguments):
        try:
            return tool.parse(arguments)
        except JumpseatError as error:
            return str(error)

    for tool in built_in_tools().values():
        assert outcome(tool, dict.fromkeys(tool.params.model_fields)) == outcome(tool, {}), tool.name


async def test_nulls_and_a_timeout_of_zero_are_taken(agent, box):
    command = "sleep 0.05; echo one | tee a.txt"
    ran = await agent.ok("compute_exec", command=command, wait_seconds=None, timeout_seconds=0, target=None)
    assert (ran["cause"], ran["stdout"]) == ("ok", "one\n")
    assert (await agent.ok("compute_read_file", path="a.txt", start_line=None))["content"] == "one\n"


def test_a_list_in_a_string_is_read_as_the_list_and_text_stays_text():
    tool = built_in_tools()["compute_computer"]
    assert tool.parse({"action": "hotkey", "keys": '["Control", "l"]'}).keys == ["Control", "l"]
    assert tool.parse({"action": "drag", "path": "[[1, 2], [3, 4]]"}).path == [[1, 2], [3, 4]]
    assert tool.parse({"action": "type", "text": '["a"]'}).text == '["a"]'
    for wrong in ('["Control", ', "[" * 100_000):
        with pytest.raises(JumpseatError, match="keys: Input should be a valid list"):
            tool.parse({"action": "hotkey", "keys": wrong})
