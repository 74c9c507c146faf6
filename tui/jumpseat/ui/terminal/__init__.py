"""The pane that shows a shell, and the raw input that drives it."""
