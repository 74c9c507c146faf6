"""`compute_download` and `compute_preview`: links for the person to open."""

from __future__ import annotations

import asyncio
import posixpath
from pathlib import Path
from typing import Annotated

from pydantic import Field

from jumpseat.core.call import Call
from jumpseat.core.tool import Params, tool
from jumpseat.lazy import preload
from jumpseat.links.bridge import Bridge
from jumpseat.links.download import Downloads
from jumpseat.links.server import Links
from jumpseat.protocol.records import Json
from jumpseat.targets.base import FileInfo, Target
from jumpseat.tools.fields import MAX_PATH
from jumpseat.tools.files import PathParams
from jumpseat.tools.files.access import regular_file, too_large

MAX_DOWNLOAD = 100 * 1024 * 1024
DEFAULT_SECONDS = 3600
MAX_SECONDS = 86_400

Lifetime = Annotated[int, Field(ge=1, le=MAX_SECONDS)]


class DownloadParams(PathParams):
    expires_in_seconds: Lifetime = DEFAULT_SECONDS


class PreviewParams(Params):
    port: int = Field(ge=1, le=65535)
    path: str = Field("/", max_length=MAX_PATH)
    expires_in_seconds: Lifetime = DEFAULT_SECONDS

    @property
    def page(self) -> str:
        return "/" + self.path.lstrip("/")

    def summary(self) -> str:
        return f"port {self.port}" + (f", at {self.page}" if self.page != "/" else "")


@tool("compute_download", DownloadParams, scope="both", read_only=True)
async def compute_download(call: Call, params: DownloadParams, downloads: Downloads) -> Json:
    """Get a link for the person to download a file as it is now, up to 100 MiB."""
    filename, seconds = posixpath.basename(params.path), params.expires_in_seconds
    url, size = await downloads.publish(
        call.computer, params.path, _downloadable, filename=filename, expires_in=seconds, role=call.actor.role
    )
    return {"url": url, "filename": filename, "expires_in_seconds": seconds, "size": size}


async def _downloadable(target: Target, path: str) -> FileInfo:
    if (info := await regular_file(target, path)).size > MAX_DOWNLOAD:
        hint = "Compress or split it with compute_exec."
        raise too_large(path, info.size, f"{MAX_DOWNLOAD >> 20} MiB", hint)
    return info


# Not read-only, since whoever has the link can send the server any request.
@tool("compute_preview", PreviewParams, scope="both", needs="isolation")
async def compute_preview(call: Call, params: PreviewParams, links: Links, sockets: Path) -> Json:
    """Get a link for the person to open a web server that runs in a sandbox."""
    await preload("jumpseat.links.preview")
    from jumpseat.links.preview import Proxy

    target, port, seconds = await call.target(), params.port, params.expires_in_seconds
    note = {}
    try:
        async with asyncio.timeout(5):
            (await target.connect(port)).close()
    except OSError:
        note = {"note": f"Nothing listens on port {port} yet; the link works once something does."}
    bridge = Bridge(sockets, target, port)
    await bridge.start()
    url = await links.publish(
        Proxy(bridge, port),
        computer=call.computer,
        expires_in=seconds,
        role=call.actor.role,
        kind="preview",
        path=params.page,
        release=bridge.close,
    )
    return {"url": url, "port": port, "expires_in_seconds": seconds, **note}
