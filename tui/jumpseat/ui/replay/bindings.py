"""The keys of the replay screen."""

from textual.binding import BindingType

from jumpseat.ui.changes.bindings import CHANGE_BINDINGS
from jumpseat.ui.keys import bind

REPLAY_BINDINGS: list[BindingType] = [
    bind("replay.back", "escape,r", "back", "back", "Return to the live view or the list.", first=True),
    bind("replay.play", "space", "play", "play", "Play or pause.", first=True),
    bind(
        "replay.next_error",
        "e",
        "step('error', 1)",
        "next error",
        "Go to the next call or command that failed. Minor ones come last.",
        first=True,
    ),
    bind("replay.previous_error", "E", "step('error', -1)", "previous error", "Go to the error before."),
    bind(
        "replay.previous_call", "comma", "step('call', -1)", "previous", "Go to the call before.", first=True
    ),
    bind("replay.next_call", "full_stop", "step('call', 1)", "next call", "Go to the next call.", first=True),
    bind("replay.find", "f", "find", "find", "Search all calls, diffs, terminals and desktops.", first=True),
    *CHANGE_BINDINGS,
    bind(
        "replay.side",
        "x",
        "side",
        "before/after",
        "Show every pane as the call began, or as it ended.",
        first=True,
    ),
    bind("replay.next_hit", "n", "hit(1)", "next hit", "Go to the next hit of the search.", show=True),
    bind("replay.previous_hit", "p", "hit(-1)", "previous hit", "Go to the hit before."),
    bind(
        "replay.next_mark",
        "m",
        "step('mark', 1)",
        "next mark",
        "Go to the next prompt, bookmark or takeover.",
    ),
    bind(
        "replay.previous_mark",
        "M",
        "step('mark', -1)",
        "previous mark",
        "Go to the prompt, bookmark or takeover before.",
    ),
    bind("replay.rewind", "left", "skip(-5)", "5 s back", "Go back by five seconds."),
    bind("replay.forward", "right", "skip(5)", "5 s on", "Go on by five seconds."),
    bind("replay.rewind_far", "shift+left", "skip(-60)", "1 min back", "Go back by a minute."),
    bind("replay.forward_far", "shift+right", "skip(60)", "1 min on", "Go on by a minute."),
    bind("replay.start", "home", "skip(-1e12)", "start", "Go to the start.", priority=True),
    bind("replay.end", "end", "skip(1e12)", "end", "Go to the end.", priority=True),
    bind("replay.faster", "plus,equals_sign,greater_than_sign", "speed(1)", "faster", "Play faster."),
    bind("replay.slower", "minus,less_than_sign", "speed(-1)", "slower", "Play slower."),
    bind("replay.skip_idle", "s", "skip_idle", "skip idle", "Shorten the pauses, or show them in full."),
    bind("replay.zoom_in", "i", "zoom(2)", "timeline in", "Show a shorter stretch on the timeline."),
    bind("replay.zoom_out", "o", "zoom(0.5)", "timeline out", "Show a longer stretch on the timeline."),
    bind("replay.bookmark", "b", "bookmark", "bookmark", "Mark this moment for later replays."),
    bind("replay.unmark", "B", "unmark", "remove bookmark", "Remove the bookmark under the log's cursor."),
    bind("replay.notices", "exclamation_mark", "notices", "notices", "List what is damaged or missing."),
]
