"""The variables that a person passes to a computer's runs, and how they are kept out of what a run says."""

from __future__ import annotations

from collections.abc import Mapping

from jumpseat.core.computer import Computer
from jumpseat.core.secrets import NAMES_A_SECRET, SHORTEST_HIDDEN, Secrets


class Keys(Secrets):
    def __init__(self, computer: Computer, known: Mapping[str, str] | None = None) -> None:
        """`known` is the environment of a harness that an earlier daemon started."""
        listed, known = computer.settings.pass_env.get(computer.name, ()), known or computer.environment
        self.env = {name: known[name] for name in listed if name in known}
        self.unset = [name for name in listed if name not in known]
        secrets = computer.spec.env | self.env
        if computer.has("environment"):
            # A person's own `KEYMAP=emacs` is no secret.
            long = {name: value for name, value in known.items() if len(value) >= SHORTEST_HIDDEN}
            secrets |= {name: value for name, value in long.items() if NAMES_A_SECRET.search(name)}
        super().__init__(secrets)
