"""The gateway's own tools for all that is not listed: `toolbox` and `install_skill`."""

from jumpseat.gateway.toolbox.box import toolbox
from jumpseat.gateway.toolbox.install import install_skill

TOOLS = (toolbox, install_skill)
