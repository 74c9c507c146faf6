"""What agents connect to: MCP, the toolbox, forwarded servers and signed links."""
