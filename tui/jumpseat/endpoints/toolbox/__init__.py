"""The tools for all that is not listed: `toolbox` and `install_skill`."""
