"""The proxy and certificates that a computer's environment names for reaching its MCP server."""

from __future__ import annotations

import ssl
import urllib.request
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

from jumpseat.errors import JumpseatError

C = TypeVar("C")


def make_client(kind: Callable[..., C], url: str, environment: Mapping[str, str], **options: Any) -> C:
    """An httpx client, which by itself would heed only the daemon's variables. It reads files."""
    parts = urlsplit(url)
    proxies = {
        name: value
        for name in ("http", "https", "all", "no")
        if (value := environment.get(f"{name}_proxy", environment.get(f"{name.upper()}_PROXY")))
    }
    is_loopback = parts.hostname in ("localhost", "127.0.0.1", "::1")  # which no proxy can reach
    is_exempt = urllib.request.proxy_bypass_environment(parts.netloc.rpartition("@")[2], proxies)  # type: ignore[attr-defined]
    proxy = None if is_loopback or is_exempt else proxies.get(parts.scheme, proxies.get("all"))
    if proxy is not None and "://" not in proxy:
        proxy = f"http://{proxy}"
    verify = _certificates(environment) if parts.scheme == "https" else True
    try:
        # Where no variable names a proxy, the system's settings may.
        return kind(proxy=proxy, verify=verify, trust_env=not (is_loopback or proxies), **options)
    except Exception:
        if proxy is None:
            raise
        # The error's own text may quote the proxy's password.
        message = f"The proxy that the environment names for {parts.scheme} cannot be used."
        raise _refusal(message, f"Set {parts.scheme}_proxy to a URL such as http://HOST:PORT") from None


def _certificates(environment: Mapping[str, str]) -> ssl.SSLContext | bool:
    file, folder = environment.get("SSL_CERT_FILE") or None, environment.get("SSL_CERT_DIR") or None
    if file is None and folder is None:
        return True
    try:
        return ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        message = f"The certificates in {file or folder!r} cannot be read: {error.strerror}."
        raise _refusal(message, "Correct SSL_CERT_FILE or SSL_CERT_DIR") from None


def _refusal(message: str, step: str) -> JumpseatError:
    return JumpseatError("target_unavailable", message, hint=f"{step}, then add or refresh the computer.")
