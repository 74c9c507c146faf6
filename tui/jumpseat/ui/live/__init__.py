"""The screen on a running daemon: the workspace, and all that a person can do to it."""
