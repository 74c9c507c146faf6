"""A scripted agent that works on real computers through MCP, for `jumpseat demo`."""
