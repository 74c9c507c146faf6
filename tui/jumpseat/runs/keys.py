"""The variables that a person passes to a computer's runs, and how they are kept out of what a run says."""

from __future__ import annotations

import json
import re

from jumpseat.core.computer import Computer

# Hiding a value such as "1" or "true" would garble the output and protect nothing.
SHORTEST_HIDDEN = 8
_NAMES_A_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)


class Keys:
    def __init__(self, computer: Computer) -> None:
        listed, known = computer.settings.pass_env.get(computer.name, ()), computer.environment
        self.env = {name: known[name] for name in listed if name in known}
        self.unset = [name for name in listed if name not in known]
        secrets = computer.spec.env | self.env
        if computer.has("environment"):
            secrets |= {name: value for name, value in known.items() if _NAMES_A_SECRET.search(name)}
        self._names = {
            form: name
            for name, value in secrets.items()
            for form in (value, json.dumps(value)[1:-1], *value.splitlines())
            if len(form) >= SHORTEST_HIDDEN
        }
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first))) if longest_first else None

    def hide(self, text: str) -> str:
        if self._pattern is None:
            return text
        return self._pattern.sub(lambda found: f"[{self._names[found[0]]} hidden]", text)
