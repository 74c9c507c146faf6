"""The MCP server that agents connect to, through the relay or over HTTP."""
