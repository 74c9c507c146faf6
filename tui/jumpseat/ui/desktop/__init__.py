"""The pane that shows a desktop, and pictures in a terminal."""
