"""Give AI agents computers; watch, take over and replay from your terminal."""
