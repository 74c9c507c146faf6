"""The gateway's own tools for all that is not listed: `toolbox` and `install_skill`."""

from jumpseat.endpoints.toolbox.box import toolbox
from jumpseat.endpoints.toolbox.install import install_skill

TOOLS = (toolbox, install_skill)
