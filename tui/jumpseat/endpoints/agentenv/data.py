"""AgentEnv's data plane, over JSON-RPC: files go into the home, and come back as they are now."""

from __future__ import annotations

import mimetypes
import posixpath

import msgspec

from jumpseat.endpoints.agentenv.driver import Driver, with_applied
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json

OPERATIONS = ("data/add", "data/get")
MAX_FILES = 1000
MAX_RETURNED_BYTES = 64 * 1024 * 1024
_MARKER = "urn:agentenv:data-objects/v1"
_INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS, _FAILED = -32600, -32601, -32602, -32000


class _Request(msgspec.Struct):
    method: str
    id: int | str | None = None
    params: Json = {}


class _File(msgspec.Struct):
    bytes: str


class _Location(msgspec.Struct):
    path: str


class _Metadata(msgspec.Struct):
    location: _Location = msgspec.field(name=_MARKER)


class _Upload(msgspec.Struct):
    file: _File
    metadata: _Metadata


async def answer(driver: Driver, body: bytes) -> Json:
    try:
        request = msgspec.json.decode(body, type=_Request)
    except (ValueError, RecursionError) as error:
        return _failure(None, _INVALID_REQUEST, JumpseatError("invalid_argument", f"{error}."))
    if request.method not in OPERATIONS or not driver.has("agentenv_add_file"):
        message = f"This driver has no method {request.method!r:.80}."
        return _failure(request.id, _NO_METHOD, JumpseatError("unsupported", message))
    try:
        result = await (_add(driver, request.params) if request.method == "data/add" else _get(driver))
    except JumpseatError as error:
        return _failure(request.id, _INVALID_PARAMS if error.code == "invalid_argument" else _FAILED, error)
    return {"jsonrpc": "2.0", "id": request.id, "result": result}


async def _add(driver: Driver, params: Json) -> Json:
    try:
        parts = msgspec.convert(params.get("parts"), list[_Upload])
    except msgspec.ValidationError as error:
        hint = f"Send file parts with their bytes, and a path under {_MARKER}. No URL is fetched."
        raise JumpseatError("invalid_argument", f"parts: {error}.", hint=hint) from None
    if len({*driver.setup.added, *(part.metadata.location.path for part in parts)}) > MAX_FILES:
        raise JumpseatError("limit_exceeded", f"A driver takes {MAX_FILES} files.", hint="Add an archive.")
    written: list[str] = []
    try:
        for part in parts:
            await driver.call(
                "agentenv_add_file", {"path": part.metadata.location.path, "data": part.file.bytes}
            )
            written.append(part.metadata.location.path)
    finally:
        await driver.change(added=tuple(dict.fromkeys([*driver.setup.added, *written])))
    return {}


async def _get(driver: Driver) -> Json:
    parts, size = [], 0
    for path in driver.setup.added:
        if (data := (await driver.call("agentenv_get_file", {"path": path})).get("data")) is not None:
            if (size := size + len(data) * 3 // 4) > MAX_RETURNED_BYTES:
                raise JumpseatError("limit_exceeded", "The added files now hold more than 64 MiB.")
            mime = mimetypes.types_map.get(posixpath.splitext(path)[1].lower(), "application/octet-stream")
            file = {"bytes": data, "name": posixpath.basename(path), "mimeType": mime}
            parts.append({"kind": "file", "file": file, "metadata": {_MARKER: {"path": path}}})
    return {"parts": parts}


def _failure(id: int | str | None, code: int, error: JumpseatError) -> Json:
    return {
        "jsonrpc": "2.0",
        "id": id,
        "error": {"code": code, "message": str(error), "data": with_applied(error.as_dict())},
    }
