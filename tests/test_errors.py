from difflib import SequenceMatcher
from unittest.mock import patch

from jumpseat.daemon.wiring import built_in_tools
from jumpseat.errors import nearest


def test_the_nearest_of_thousands_is_found_with_few_close_comparisons():
    names = [f"desk{number}_{tool}" for number in range(200) for tool in built_in_tools()]
    with patch.object(SequenceMatcher, "ratio", autospec=True, side_effect=SequenceMatcher.ratio) as ratio:
        assert nearest("desk150_computer_scrennshot", names) == "desk150_computer_screenshot"
    assert ratio.call_count < len(names) / 20
    assert nearest("Desk7_compute_exce", names) == "desk7_compute_exec"
