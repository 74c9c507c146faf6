"""A server's prompts and resources. Getting one is an unlisted tool's call, which rules and the log see."""

from __future__ import annotations

from jumpseat.protocol.records import Json, ToolResult

GET_PROMPT = "prompts/get"
READ_RESOURCE = "resources/read"


def _definition(method: str, description: str, key: str, **more: Json) -> Json:
    schema = {"type": "object", "properties": {key: {"type": "string"}, **more}, "required": [key]}
    hints = {"readOnlyHint": True}
    return {"name": method, "description": description, "inputSchema": schema, "annotations": hints}


DEFINITIONS = {
    "prompts": _definition(
        GET_PROMPT, "Gets one of the server's prompts.", "name", arguments={"type": "object"}
    ),
    "resources": _definition(READ_RESOURCE, "Reads one of the server's resources.", "uri"),
}
METHODS = (GET_PROMPT, READ_RESOURCE)


def as_result(method: str, answer: Json) -> ToolResult:
    """Content goes into blocks, where pictures are stored and shown as any tool's are."""
    if method == READ_RESOURCE:
        return ToolResult([{"type": "resource", "resource": item} for item in answer["contents"]])
    messages = answer["messages"]
    about = {"roles": [message["role"] for message in messages], "description": answer.get("description")}
    return ToolResult([message["content"] for message in messages], meta={GET_PROMPT: about})


def as_answer(method: str, result: ToolResult) -> Json:
    """The reverse of `as_result`."""
    if method == READ_RESOURCE:
        return {"contents": [block["resource"] for block in result.content]}
    about = (result.meta or {})[GET_PROMPT]
    pairs = zip(about["roles"], result.content, strict=True)
    described = {"description": about["description"]} if about["description"] else {}
    return {"messages": [{"role": role, "content": block} for role, block in pairs], **described}
