"""What the daemon does for each request of a person's client, one module for each subject."""

import importlib
import pkgutil


def register() -> None:
    """Imports every module here, which registers its handlers."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
