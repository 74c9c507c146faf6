"""An MCP server on stdio that says what it is told to, wherever it is told to. Run it as a program.

`say` takes texts for `stderr`, `log` and `stdout`, for `before` and `after` its reply on that line, and the
`result` or `error` to answer with. TOOLS names a file with further tools. With --modern it speaks only 2026.
"""

import json
import os
import shlex
import sys

COMMAND = shlex.join([sys.executable, __file__])
_ANY = {"type": "object"}
COUNTED = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
TOOLS = [
    {"name": "say", "inputSchema": _ANY},
    {"name": "peek", "inputSchema": _ANY, "annotations": {"readOnlyHint": True}},
    {"name": "count", "inputSchema": COUNTED, "outputSchema": COUNTED},
    {"name": "ask", "inputSchema": _ANY},
    {"name": "ticket", "inputSchema": _ANY},
    {"name": "about", "inputSchema": _ANY},
]
TRACEBACK = (
    "Traceback (most recent call last):\n"
    '  File "server.py", line 7, in pay\n'
    "    ledger[name]\n"
    "KeyError: 'north mill'"
)
IS_MODERN = "--modern" in sys.argv
_MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
tickets = []


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message})


def send(**message):
    print(line(**message), flush=True)


def as_text(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


def answer(id, result):
    send(id=id, result=_MODERN | result if IS_MODERN else result)


def say(id, given):
    for _ in range(given.get("times", 1)):
        print(os.path.expandvars(given.get("stderr", "")), end="", file=sys.stderr, flush=True)
    if "exit" in given:
        sys.exit(given["exit"])
    if "log" in given:
        send(method="notifications/message", params={"level": "error", "logger": "db", "data": given["log"]})
    print(given.get("stdout", "").replace("$ID", str(id)), end="", flush=True)
    result = given.get("result") or as_text(os.path.expandvars(given.get("text", "done")))
    reply = line(id=id, error=given["error"]) if "error" in given else line(id=id, result=result)
    if not given.get("silent"):
        print(given.get("before", "") + reply, end=given.get("after", "\n"), flush=True)


def ask(id, params):
    question = {"method": "elicitation/create", "params": params["arguments"]}
    if not IS_MODERN:
        send(id="q", **question)
        replies = (message for message in map(json.loads, sys.stdin) if message.get("id") == "q")
        reply = next(replies)
        answer(id, as_text(reply.get("result") or reply["error"]))
    elif "inputResponses" in params:
        answer(id, as_text({**params["inputResponses"]["q"], "state": params["requestState"]}))
    else:
        send(
            id=id,
            result={"resultType": "input_required", "inputRequests": {"q": question}, "requestState": "s"},
        )


def ticket(given):
    """Gives one out, or says whether it was the last."""
    if given:
        return {"known": given == tickets[-1]}
    tickets.append(os.urandom(3).hex())
    return {"ticketId": tickets[-1]}


def main():
    print("starting up", file=sys.stderr, flush=True)
    for message in map(json.loads, sys.stdin):
        id, method, params = message.get("id"), message.get("method"), message.get("params", {})
        if id is None or method is None:
            continue
        if method == "initialize" and IS_MODERN:
            send(id=id, error={"code": -32601, "message": "Method not found"})
        elif method == "server/discover":
            answer(id, {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
        elif method == "initialize":
            about = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "talkative", "version": "1"}}
            answer(id, {**about, "capabilities": {"tools": {}, "logging": {}}})
        elif method == "tools/list":
            with open(os.environ.get("TOOLS", os.devnull)) as file:
                answer(id, {"tools": TOOLS + json.loads(file.read() or "[]")})
        elif params.get("name") == "ask":
            ask(id, params)
        elif params.get("name") == "ticket":
            answer(id, {"content": [], "structuredContent": ticket(params["arguments"].get("ticketId"))})
        elif params.get("name") == "about":
            answer(id, as_text({"argv": sys.argv[1:], "cwd": os.getcwd(), "env": dict(os.environ)}))
        else:
            say(id, params.get("arguments", {}))


if __name__ == "__main__":
    main()
