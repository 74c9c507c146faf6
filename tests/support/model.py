"""A scripted model on loopback that speaks Anthropic's Messages API and OpenAI's Responses API.

    python3 model.py FOLDER [COMMAND...]

Its replies come in order from FOLDER/script.json, each with any of `"think": TEXT`, `"say": TEXT` and
`"call": TOOL, "with": {...}`. Without that file it waits for each reply, as FOLDER/step-1.json and so on. It
adds each request to FOLDER/requests.jsonl. With a command, it serves until that ends. It runs inside a
sandbox or a network namespace, so it needs only the standard library and its port is always free.
"""

import itertools
import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8642
URL = f"http://127.0.0.1:{PORT}"
KEY = "made-up-key-0123456789"
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1200, 1000, 30  # of each reply
CLAUDE_ENV = {
    "ANTHROPIC_BASE_URL": URL,
    "ANTHROPIC_API_KEY": KEY,
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
CODEX_ENV = {"SCRIPTED_KEY": KEY}
CODEX_CONFIG = f"""model = "scripted"
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""
SCRIPTING_MODEL = "gpt-6.1-sol"  # As for all of Codex's newer ones, it calls tools only from JavaScript.


def codex_config(name):
    return CODEX_CONFIG.replace('model = "scripted"', f'model = "{name}"')


def offered(request):
    """Each tool of a request by its full name, with the fields that call it."""
    tools = {}
    # For its maker's own models, Codex lists them in the input.
    added = [item["tools"] for item in request.get("input", ()) if item.get("type") == "additional_tools"]
    for tool in itertools.chain(request.get("tools", ()), *added):
        for inner in tool.get("tools", ()):
            tools[f"{tool['name']}__{inner['name']}"] = {"namespace": tool["name"], "name": inner["name"]}
        tools[tool.get("name", tool.get("type"))] = {"name": tool.get("name")}
    return tools


def messages_events(step, tool, number):
    usage = {"input_tokens": INPUT_TOKENS - CACHED_TOKENS, "cache_read_input_tokens": CACHED_TOKENS}
    usage["output_tokens"] = OUTPUT_TOKENS
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    blocks = []
    if "think" in step:
        thought = {"type": "thinking_delta", "thinking": step["think"]}
        blocks.append(({"type": "thinking", "thinking": "", "signature": "signed"}, thought))
    if "say" in step:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}))
    if tool:
        arguments = {"type": "input_json_delta", "partial_json": json.dumps(step["with"])}
        blocks.append(({"type": "tool_use", "id": f"toolu_{number}", "input": {}, **tool}, arguments))
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": "tool_use" if tool else "end_turn"}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def responses_events(step, tool, number):
    items = []
    if "think" in step:
        summary = [{"type": "summary_text", "text": step["think"]}]
        items.append({"type": "reasoning", "id": f"rs_{number}", "summary": summary})
    if "say" in step:
        content = [{"type": "output_text", "text": step["say"]}]
        items.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    if tool:
        call = {"call_id": f"call_{number}", **tool}
        if isinstance(step["with"], str):  # A patch is free text.
            items.append({"type": "custom_tool_call", "input": step["with"], **call})
        else:
            items.append({"type": "function_call", "arguments": json.dumps(step["with"]), **call})
    usage = {"input_tokens": INPUT_TOKENS, "input_tokens_details": {"cached_tokens": CACHED_TOKENS}}
    usage |= {"output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        events = {"/v1/messages": messages_events, "/v1/responses": responses_events}.get(
            self.path.split("?")[0]
        )
        if events is None:
            return self.send_error(404)
        step, tool, number = {"say": "ok"}, None, 0
        # A request without tools is housekeeping, such as naming the conversation.
        if tools := offered(request):
            key = self.headers["x-api-key"] or self.headers["authorization"]
            # A subagent and its parent can ask at once.
            with self.server.turn, (self.server.folder / "requests.jsonl").open("a") as log:
                print(json.dumps({**request, "key": key}), file=log)
                number = next(self.server.numbers)
            step = reply(self.server.folder, number)
        if "call" in step:
            tool = next((tools[name] for name in tools if str(name).endswith(step["call"])), None)
            step = step if tool else {"say": f"There is no {step['call']} among {list(tools)}."}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events(step, tool, number):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *_):
        pass


def reply(folder, number):
    if (folder / "script.json").exists():
        steps = json.loads((folder / "script.json").read_text())
        return steps[number - 1] if number <= len(steps) else {"say": "The script is over."}
    while not (step := folder / f"step-{number}.json").exists():
        time.sleep(0.01)
    return json.loads(step.read_text())


def requests(folder):
    """Without one that is half written."""
    return [json.loads(line) for line in (folder / "requests.jsonl").read_text().split("\n")[:-1]]


def main(folder, *command):
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.folder = Path(folder)
    server.numbers, server.turn = itertools.count(1), threading.Lock()
    if command:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sys.exit(subprocess.call(command))
    print("listening", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
