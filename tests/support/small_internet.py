"""Runs a command in a network of the test's own, where one neighbour plays the public hosts.

`PREFIX` goes before the command. It gets new user, mount and network namespaces, joined by a virtual cable to
the neighbour's. No packet can leave the two.
"""

import http.server
import os
import socket
import subprocess
import sys
import tempfile

PREFIX = ("unshare", "--user", "--map-root-user", "--mount", "--net", sys.executable, __file__)
PUBLIC, OWN, PRIVATE = "11.0.0.2", "11.0.0.1", "10.0.0.2"
HOSTS = f"""
{PUBLIC} public.test mixed.test a.public.test bank.public.test
{PRIVATE} private.test mixed.test
127.0.0.1 localhost disguised.test
"""


class Mirror(http.server.BaseHTTPRequestHandler):
    """Answers with the request itself, except at `/bytes/N`, `/garbled` and the upgrade `/echo`."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path == "/garbled":
            self.wfile.write(b"Hello.\r\n\r\n")
            return
        if self.path == "/echo":
            self.wfile.write(b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\n\r\n" + self.rfile.read(5))
            self.close_connection = True
            return
        body = f"{self.requestline}\n{self.headers}".encode()
        body += self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.startswith("/bytes/"):
            body = bytes(int(self.path.removeprefix("/bytes/")))
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.send_header("Connection", "keep-alive")
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def serve():
    """Serves port 80 of this namespace until stdin ends, and says when it is ready."""
    import socketserver
    import threading

    listener = socket.create_server(("", 80), backlog=512)
    server = socketserver.ThreadingTCPServer(None, Mirror, bind_and_activate=False)
    server.socket, server.daemon_threads = listener, True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(flush=True)
    sys.stdin.read()


def main():
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    near = subprocess.Popen([sys.executable, __file__], **pipes)
    far = subprocess.Popen(["unshare", "--net", sys.executable, __file__], **pipes)
    for server in (near, far):
        server.stdout.readline()
    there = f"nsenter --net --target {far.pid} ip"
    with tempfile.NamedTemporaryFile("w") as hosts, tempfile.NamedTemporaryFile("w") as switch:
        print(HOSTS, file=hosts, flush=True)
        print("hosts: files\npasswd: files", file=switch, flush=True)
        script = f"""
            mount --bind {hosts.name} /etc/hosts; mount --bind {switch.name} /etc/nsswitch.conf
            ip link set lo up; ip link add name near type veth peer name far netns {far.pid}
            ip address add {OWN}/24 dev near; ip address add 10.0.0.1/24 dev near; ip link set near up
            {there} address add {PUBLIC}/24 dev far; {there} address add {PRIVATE}/24 dev far
            {there} link set far up
        """
        subprocess.run(["sh", "-ec", script], check=True)
    sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "RESOLV_MULTI": "on"}))


if __name__ == "__main__":
    main() if sys.argv[1:] else serve()
