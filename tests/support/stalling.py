"""A link to a test's own sshd that can stall, as a network does, and then go on with nothing lost."""

import contextlib
import socket
import socketserver
import threading

import pytest

from jumpseat.providers.ssh import SshSpec


class StallingLink(socketserver.ThreadingTCPServer):
    """Leads from its own `port` to another on loopback. Unlike `Sshd.freeze`, the far end keeps working."""

    daemon_threads = True

    def __init__(self, far_port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self._far_port = self.server_address[1], far_port
        self._open = {"up": threading.Event(), "down": threading.Event()}
        self.holding = set()  # the directions in which something waits
        self.resume()

    def stall(self, *directions):
        """Holds back what goes "up" to the host or "down" from it; by default both."""
        for direction in directions or self._open:
            self._open[direction].clear()

    def resume(self):
        self.holding.clear()
        for flowing in self._open.values():
            flowing.set()

    def finish_request(self, near, _):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._far_port)) as far:
            up = threading.Thread(target=self._carry, args=(near, far, "up"), daemon=True)
            up.start()
            self._carry(far, near, "down")
            up.join()

    def _carry(self, source, sink, direction):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if not self._open[direction].is_set():
                    self.holding.add(direction)
                    self._open[direction].wait()
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def link(sshd):
    with StallingLink(sshd.port) as link:
        threading.Thread(target=link.serve_forever, args=(0.02,), daemon=True).start()
        yield link
        link.resume()
        link.shutdown()


@pytest.fixture(params=["with Python", "without Python"])
async def far_box(hub, sshd, link, configure, request):
    """An ssh computer named "box" behind `link`, which is the default target."""
    if request.param == "without Python":
        sshd.hide_python()
    config = sshd.client_config(sshd.folder, Port=link.port)
    (sshd.folder / "known_hosts").write_text(f"[127.0.0.1]:{link.port} {sshd.host_key}\n")
    await configure("default_computer", "box")
    yield await hub.computers.add(SshSpec(name="box", prefix="box_", ssh="box", ssh_config=str(config)))
    link.resume()
    await hub.computers.get("box").stop()
