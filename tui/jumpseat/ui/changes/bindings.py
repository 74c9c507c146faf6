"""The keys for changed files that several screens have."""

from jumpseat.ui.keys import bind

UNDO = bind("changes.undo", "u", "undo", "undo", "Take back this call's changes to files.", first=True)
RESTORE = bind(
    "changes.restore", "U", "restore", "restore", "Put all files back as they were before this call."
)
FORK = bind("changes.fork", "Y", "fork", "fork", "Make a new sandbox with the files from before this call.")
CHANGE_BINDINGS = [
    bind(
        "changes.show",
        "C",
        "changes",
        "changes",
        "List the files that changed, with their diffs.",
        first=True,
    ),
    UNDO,
    RESTORE,
    FORK,
]
