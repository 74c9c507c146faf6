"""The host's own programs, as far as a sandbox without an image sees them."""

from __future__ import annotations

import glob
import os
import re
import shutil
from pathlib import Path

PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
_SEARCHED = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
_NIXOS_PROGRAMS = "/run/current-system/sw/bin"  # a link into the store
# Named one by one: /etc holds secrets, and a sandbox started by root can read whatever root owns.
_SETTINGS = """
    /etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld-musl-*.path /etc/static
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ssl/openssl.cnf /etc/ca-certificates
    /etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/crypto-policies
    /var/lib/ca-certificates /etc/fonts /var/cache/fontconfig /etc/X11 /etc/xdg/openbox /etc/gtk-3.0
    /etc/chromium /etc/chromium.d /opt/google/chrome /etc/localtime /etc/timezone /etc/os-release
    /etc/debian_version /etc/mime.types /etc/magic /etc/protocols /etc/services /etc/shells /etc/terminfo
    /etc/inputrc /etc/bash.bashrc /etc/bashrc /etc/bash_completion /etc/vim /etc/vimrc /etc/nanorc
    /etc/manpath.config /etc/groff /etc/perl /etc/python3* /etc/java* /etc/ImageMagick-* /etc/locale.alias
    /etc/m2.conf /etc/maven/m2.conf /etc/maven/logging /etc/pki/java /etc/dotnet /etc/mono /etc/clang
    /etc/php/*/mods-available /etc/php/*/cli/conf.d /etc/R/Renviron /var/lib/ghc /etc/texmf /var/lib/texmf
    /etc/papersize /var/lib/ghostscript /etc/libreoffice /etc/xml /etc/sgml /sys/devices/system/cpu
"""


def settings() -> list[str]:
    """The files and folders outside `PROGRAMS` that programs need, and that hold no secret."""
    return [path for pattern in _SETTINGS.split() for path in glob.glob(pattern) if os.path.exists(path)]


def search_path() -> list[str]:
    return [*_SEARCHED, *[os.path.realpath(_NIXOS_PROGRAMS)] * os.path.isdir(_NIXOS_PROGRAMS)]


def is_shared(path: str | Path) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in (*PROGRAMS, *_SETTINGS.split()))


def find(name: str) -> str | None:
    """A program that a sandbox can run."""
    found = shutil.which(name, path=os.pathsep.join(search_path()))
    return found if found and is_shared(os.path.realpath(found)) else None


def python() -> str | None:
    """The system's Python, if it can run the guest."""
    for folder in sorted(search_path(), key=lambda folder: folder != "/usr/bin"):
        real = os.path.realpath(f"{folder}/python3")
        version = re.search(r"python3\.(\d+)$", real)
        if is_shared(real) and os.access(real, os.X_OK) and not (version and int(version[1]) < 9):
            return real
    return None
