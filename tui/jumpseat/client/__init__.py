"""The near end of the daemon's sockets, for commands, the TUI, the library and `jumpseat mcp`."""
