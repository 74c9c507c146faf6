"""Other MCP servers as computers, or as drivers inside one."""

from jumpseat.attached.part import Forwarded, restore

__all__ = ["Forwarded", "restore"]
