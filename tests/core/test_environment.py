"""A daemon that an MCP client started with few variables, and computers that a person adds later."""

import json
import os
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import jumpseat
from jumpseat import settings_file
from support import upstream
from support.parts import need
from support.waiting import until

SECRET = "made-up-value-0123456789"


@pytest.fixture
def terminal(cli, tmp_path):
    """Starts the daemon as Codex would, and runs commands with more variables than it has."""
    folder = tmp_path / os.fsdecode(b"bin-100%-\xe9")
    folder.mkdir()
    few = {"HOME": str(tmp_path), "PATH": str(tmp_path / "empty"), "LC_CTYPE": "C.UTF-8", "TERM": "dumb"}
    few["JUMPSEAT_HOME"] = cli.env["JUMPSEAT_HOME"]

    def run(*words, status=0, **variables):
        return cli.run(*words, status=status, env={**few, "PATH": f"{folder}:/usr/bin:/bin", **variables})

    def restart():
        cli.stop()
        cli.run("daemon", "start", env=few)

    def install(name, code):
        (folder / name).write_text(f"#!/bin/sh\n{code}\n")
        (folder / name).chmod(0o755)

    run.restart, run.install = restart, install
    restart()
    return run


def assert_kept_nowhere(cli):
    shown = cli.run("computer", "describe", "box", "--json").stdout
    cli.stop()
    files = [file for file in cli.paths.state.rglob("*") if file.is_file()]
    assert cli.paths.daemon_log in files and SECRET not in shown
    assert not [file for file in files if SECRET.encode() in file.read_bytes()]


def test_a_local_computer_has_the_variables_of_whoever_added_or_refreshed_it(cli, terminal):
    terminal.install("tool", 'printf %s "$ODD" | od -An -tx1; echo ${#MINE}')
    terminal("computer", "add", "box", "--local", MINE=SECRET, ODD=os.fsdecode(b"\xff=\n"))
    assert cli.run("exec", "box", "--", "tool").stdout.split() == ["ff", "3d", "0a", str(len(SECRET))]
    job = cli.run("exec", "box", "--", "sleep 600 & echo $!").stdout.strip()
    terminal("computer", "refresh", "box", MINE="new")
    assert cli.run("exec", "box", "--", f"kill -0 {job} && tool").stdout == "3\n"
    terminal("computer", "reset", "box", "--yes", MINE=SECRET)
    assert cli.run("exec", "box", "--", "tool").stdout == f"{len(SECRET)}\n"
    assert_kept_nowhere(cli)
    terminal.restart()
    assert cli.run("exec", "box", "--", "tool").stdout == "0\n"


def test_a_server_is_found_on_the_persons_path_also_after_a_restart(cli, terminal, tmp_path):
    terminal.install("server", f"echo ${{#MINE}} >> {tmp_path}/seen; exec {upstream.COMMAND}")
    terminal("computer", "add", "box", "--mcp-command", "server", MINE=SECRET)
    assert_kept_nowhere(cli)
    terminal.restart()
    cli.run("call", "box_look")
    assert (tmp_path / "seen").read_text().split() == [str(len(SECRET)), "0"]


@pytest.mark.parametrize("kind", ["sandbox", "container"])
def test_a_sandbox_starts_by_the_persons_path_and_gets_only_listed_keys(cli, terminal, kind, request):
    words = ["--sandbox", "--network", "none"]
    if kind == "container":
        engine = request.getfixturevalue("podman_settings").container
        words += ["--image", request.getfixturevalue("container_spec").image]
        terminal.install("engine", f'[ "$MINE" ] && PATH=$PATH:/usr/sbin exec {need("podman")} "$@"')
        settings_file.set_value(cli.paths, "container.engine", "engine")
        settings_file.set_value(cli.paths, "container.engine_args", list(engine.engine_args))
        settings_file.set_value(cli.paths, "container.run_args", list(engine.run_args))
    else:
        terminal.install("bwrap", f'exec {need("bwrap")} "$@"')
    settings_file.set_value(cli.paths, "harness.key", {"command": ["sh", "-c", "echo $LISTED"]})
    cli.run("config", "set", "pass_env.box", '["LISTED"]')
    terminal("computer", "add", "box", *words, MINE=SECRET, https_proxy=f"http://{SECRET}@127.0.0.1:1")
    inside = cli.run("exec", "box", "--", "env; cat /proc/[0-9]*/environ; true").stdout
    assert "HOME=/home/agent" in inside and SECRET not in inside and "bin-100" not in inside

    with jumpseat.connect(prefixed=True) as agent:
        started = agent.call("box_computer_run_start", prompt="x", harness="key").data
        assert "lacks LISTED" in started["note"] and "jumpseat computer refresh box" in started["note"]
        terminal("computer", "refresh", "box", MINE=SECRET, LISTED=SECRET)
        id = agent.call("box_computer_run_start", prompt="x", harness="key").data["run_id"]
        ended = agent.call("box_computer_run_status", run_id=id, wait_seconds=60).data
        assert ended["output"] == "[LISTED hidden]"
    assert_kept_nowhere(cli)


@pytest.fixture
def ssh_agent(sshd, tmp_path_factory):
    """The socket of an agent that holds the server's key."""
    path = tmp_path_factory.mktemp("agent") / "s"
    with subprocess.Popen([need("ssh-agent"), "-D", "-a", path], stdout=subprocess.DEVNULL) as agent:
        try:
            until(path.exists)
            subprocess.run([need("ssh-add"), "-q", sshd.key], env={"SSH_AUTH_SOCK": path}, check=True)
            yield str(path)
        finally:
            agent.terminate()


def test_ssh_uses_the_agent_of_whoever_adds_or_refreshes_it(cli, terminal, sshd, ssh_agent, tmp_path):
    config = sshd.client_config(tmp_path, IdentityFile="none", IdentityAgent="$MY_AGENT")
    terminal(
        "computer", "add", "box", "--ssh", "box", "--ssh-config", config, MY_AGENT=ssh_agent, MINE=SECRET
    )
    assert SECRET not in cli.run("exec", "box", "--", "env").stdout
    assert_kept_nowhere(cli)
    terminal.restart()
    assert "refused the login" in cli.run("exec", "box", "--", "true", status=None).stderr
    terminal("computer", "refresh", "box", MY_AGENT=ssh_agent)
    assert cli.run("exec", "box", "--", "echo in").stdout == "in\n"


def test_ssh_uses_the_agent_of_whoever_approves_it(cli, terminal, sshd, ssh_agent, tmp_path):
    # ssh finds its own config by the account, not by HOME.
    config = sshd.client_config(tmp_path, IdentityFile="none", IdentityAgent=None)
    terminal.install("ssh", f'exec {need("ssh")} -F {config} "$@"')
    with jumpseat.connect() as agent, ThreadPoolExecutor(1) as pool:
        opening = pool.submit(agent.call, "compute_target", op="open", kind="ssh", host="box")
        (held,) = until(lambda: [entry for entry in cli.log() if entry["outcome"] == "held"])
        terminal("approve", held["id"], SSH_AUTH_SOCK=ssh_agent, MINE=SECRET)
        assert not opening.result().is_error, opening.result().text
        assert agent.call("compute_exec", target="box", command="echo in").data["stdout"] == "in\n"
    assert_kept_nowhere(cli)


class Server(BaseHTTPRequestHandler):
    """An MCP server with no tools. Asked as a proxy, it answers in the server's place."""

    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_error(404)

    def do_POST(self):
        self.server.asked.append(self.path)
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "s", "version": "1"}}
        result = {**about, "capabilities": {"tools": {}}, "tools": []}
        self.send_response(200 if "id" in message else 202)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": message.get("id"), "result": result}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def serve(host="127.0.0.1", context=None):
        server = ThreadingHTTPServer((host, 0), Server)
        if context is not None:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.asked, server.address = [], f"{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_a_url_is_reached_through_the_persons_proxy(terminal, serve):
    proxy, server = serve(), serve("127.0.0.2")
    url = f"http://{server.address}/mcp"
    terminal("computer", "add", "far", "--mcp", url, HTTP_PROXY=proxy.address)
    assert set(proxy.asked) == {url, url.replace("mcp", ".well-known/agent-env.json")} and not server.asked
    terminal("computer", "add", "near", "--mcp", url, http_proxy=proxy.address, no_proxy="127.0.0.2")
    assert "/mcp" in server.asked
    said = terminal("computer", "add", "bad", "--mcp", url, status=1, http_proxy=f"odd://{SECRET}@x").stderr
    assert "http_proxy" in said and SECRET not in said


def test_a_url_is_checked_against_the_persons_certificates(terminal, serve, tmp_path):
    certificate, key = str(tmp_path / "certificate"), str(tmp_path / "key")
    words = ["req", "-x509", "-nodes", "-newkey", "ed25519", "-subj", "/CN=test"]
    words += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([need("openssl"), *words, "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    add = ("computer", "add", "box", "--mcp", f"https://{serve(context=context).address}/mcp")
    assert "certificate" in terminal(*add, status=1).stderr
    assert "SSL_CERT_FILE" in terminal(*add, status=1, SSL_CERT_FILE=f"{certificate}-gone").stderr
    terminal(*add, SSL_CERT_FILE=certificate)
