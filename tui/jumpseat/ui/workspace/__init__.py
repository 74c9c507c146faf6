"""What a live view and a replay share: computers, their shells and desktops, and the calls."""

from jumpseat.ui.calls.log import CallSelected
from jumpseat.ui.workspace.view import Workspace

__all__ = ["CallSelected", "Workspace"]
