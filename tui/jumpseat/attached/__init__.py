"""Other MCP servers as computers, or as drivers inside one."""
