"""Says why this system refuses user namespaces, and what allows them for good."""

from __future__ import annotations

import os
from pathlib import Path

KERNEL_SETTINGS = Path("/proc/sys")
APPARMOR = Path("/etc/apparmor.d")
# From Ubuntu 25.04 on it lets bubblewrap start, and denies what runs inside a namespace of its own.
_STRICT_PROFILE = "bwrap-userns-restrict"
_OWN_PROFILE = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"


def advice() -> str:
    for name, allowing in (("kernel.unprivileged_userns_clone", 1), ("user.max_user_namespaces", 15000)):
        if _setting(name) == "0":
            storing = f"echo {name}={allowing} | sudo tee /etc/sysctl.d/90-user-namespaces.conf"
            return f"This system turns user namespaces off. `{storing} && sudo sysctl --system` allows them."
    if _setting("kernel.apparmor_restrict_unprivileged_userns") == "1" or _is_strict():
        return (
            f"AppArmor restricts user namespaces. `{_exempting()}` exempts bubblewrap and all that it runs."
        )
    return "This system does not allow the namespaces that are needed, as is usual inside a container."


def _setting(name: str) -> str:
    file = KERNEL_SETTINGS.joinpath(*name.split("."))
    return file.read_text().strip() if os.access(file, os.R_OK) else ""


def _is_strict() -> bool:
    return (APPARMOR / _STRICT_PROFILE).exists() and not (APPARMOR / "disable" / _STRICT_PROFILE).exists()


def _exempting() -> str:
    strict, own = APPARMOR / _STRICT_PROFILE, APPARMOR / "bwrap"
    disabling = [f"sudo ln -s {strict} {APPARMOR}/disable/", f"sudo apparmor_parser -R {strict}"]
    loading = [f"echo '{_OWN_PROFILE}' | sudo tee {own}", f"sudo apparmor_parser -r {own}"]
    return "; ".join([*disabling * _is_strict(), *loading])
