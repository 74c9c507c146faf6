"""A small MCP server with two faults, for the tutorial. It needs only Python."""

import json
import sys
import traceback

PER_DOLLAR = {"EUR": 0.92, "JPY": 151.0}
TOOL = {
    "name": "rates_convert",
    "description": "Converts dollars to another currency.",
    "inputSchema": {
        "type": "object",
        "properties": {"dollars": {"type": "number"}, "to": {"type": "string"}},
        "required": ["dollars", "to"],
    },
}


def convert(dollars, to):
    return f"{dollars * PER_DOLLAR[to]:.2f} {to}"


def call(arguments):
    try:
        return {"content": [{"type": "text", "text": convert(**arguments)}]}
    except Exception:
        traceback.print_exc()
        return {"content": [{"type": "text", "text": "Internal error"}], "isError": True}


def answer(method, params):
    if method == "initialize":
        about = {"name": "rates", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [TOOL]}
    if method == "tools/call":
        return call(params["arguments"])
    return {} if method == "ping" else None


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        reply = (
            {"error": {"code": -32601, "message": "No such method"}} if result is None else {"result": result}
        )
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
