"""A private OpenSSH server on loopback, with keys made for the test."""

import contextlib
import os
import pwd
import shlex
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from support.parts import need
from support.waiting import until

USER = pwd.getpwuid(os.getuid()).pw_name


def make_key(path, passphrase="", kind="ed25519"):
    """Writes a key pair, and returns the public key's line."""
    command = [need("ssh-keygen"), "-q", "-t", kind, "-a", "1", "-N", passphrase, "-C", "", "-f", path]
    command += ["-b", "2048"] if kind == "rsa" else []
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    return Path(f"{path}.pub").read_text().strip()


def keygen(*arguments):
    return subprocess.check_output([need("ssh-keygen"), *arguments], text=True, stderr=subprocess.DEVNULL)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _terminals_belong_to_tty():
    master, slave = os.openpty()
    with open(master), open(slave):
        return Path(os.ttyname(slave)).group() == "tty"


def _showing(folder, files, *options):
    """A command that runs another with these files in place of the machine's."""
    script = ""
    for place, text in files.items():
        file = folder / place.replace("/", "_")
        file.write_text(text)
        script += f"{need('mount')} --bind {shlex.quote(str(file))} {place} && "
    return [need("unshare"), *options, "--mount", need("sh"), "-c", script + 'exec "$@"', "sh"]


def private_ssh(home, system_config="", hosts=""):
    """Makes an `ssh` that takes `home` as the account's, whatever HOME says, and asks no name server.

    Returns its folder, for PATH.
    """
    folder = home / "bin"
    folder.mkdir()
    files = {
        "/etc/passwd": f"{USER}:x:{os.getuid()}:{os.getgid()}::{home}:/bin/sh\n",
        "/etc/nsswitch.conf": "passwd: files\nhosts: files\n",
        "/etc/hosts": f"127.0.0.1 localhost {hosts}\n",
        "/etc/ssh/ssh_config": system_config,
    }
    options = ["--map-current-user", "--keep-caps"] if os.getuid() else []
    command = shlex.join([*_showing(folder, files, *options), need("ssh")])
    (folder / "ssh").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "ssh").chmod(0o755)
    (folder / "ssh-keygen").symlink_to(need("ssh-keygen"))
    return folder


@contextlib.contextmanager
def agent_holding(path, *keys):
    """An ssh agent whose socket is `path`."""
    with subprocess.Popen([need("ssh-agent"), "-D", "-a", path], stdout=subprocess.DEVNULL) as agent:
        try:
            until(lambda: _listens(path))
            subprocess.run([need("ssh-add"), "-q", *keys], env={"SSH_AUTH_SOCK": path}, check=True)
            yield path
        finally:
            agent.terminate()


def _listens(path):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0


class Sshd:
    """Logs in as the user who runs the tests, with `folder/home` as HOME. `options` go in sshd_config."""

    def __init__(self, folder, **options):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.home.mkdir(parents=True)
        self.user = USER
        self.key = self.folder / "user_key"
        self.authorized_keys = self.folder / "authorized_keys"
        self.authorized_keys.write_text(make_key(self.key) + "\n")
        self.host_key = make_key(self.folder / "host_key")
        self.log = self.folder / "sshd.log"
        self.port = free_port()
        self._frozen = []
        self._prefix = []
        self.options = {
            "ListenAddress": "127.0.0.1",
            "HostKey": self.folder / "host_key",
            "AuthorizedKeysFile": self.authorized_keys,
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "PermitRootLogin": "prohibit-password",
            "PermitUserRC": "no",
            "MaxStartups": "100",
            "SetEnv": f"HOME={self.home}",
            "PermitUserEnvironment": "PATH",
            "Subsystem": f"sftp internal-sftp -d {shlex.quote(str(self.home))}",
            **options,
        }

    def with_account(self, shell="/bin/sh", password=None):
        """Gives this server its own idea of root's account, in a mount namespace of its own."""
        if os.getuid() != 0:
            pytest.skip("only root can give sshd an account of the test's own")
        hashed = "*"
        if password:
            hashed = subprocess.check_output([need("openssl"), "passwd", "-6", password], text=True).strip()
        files = {
            "/etc/passwd": f"root:x:0:0::{self.home}:{shell}\nsshd:x:65533:65534::/run/sshd:/bin/false\n",
            "/etc/shadow": f"root:{hashed}:19000:0:99999:7:::\n",
            "/etc/pam.d/sshd": "auth required pam_unix.so nodelay\n"
            "account required pam_permit.so\nsession required pam_permit.so\n",
        }
        self._prefix = _showing(self.folder, files)
        return self

    def start(self):
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        elif not _terminals_belong_to_tty():
            # sshd hangs up if it cannot give a terminal to that group, unless there is no such group.
            self._prefix = _showing(self.folder, {"/etc/group": ""}, "--map-current-user", "--keep-caps")
            self._prefix += [need("setpriv"), "--inh-caps=-all", "--ambient-caps=-all"]
        config = self.folder / "sshd_config"
        config.write_text("".join(f"{name} {value}\n" for name, value in self.options.items()))
        for _ in range(5):  # Another test may take the port first.
            self.log.write_text("")
            command = [*self._prefix, need("sshd"), "-D", "-f", config, "-p", str(self.port), "-E", self.log]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
            until(lambda: "listening" in self.log.read_text() or self.process.poll() is not None)
            if self.process.poll() is None:
                return self
            self.port = free_port()
        raise AssertionError(f"sshd did not start: {self.log.read_text()}")

    @property
    def known_hosts_line(self):
        return f"[127.0.0.1]:{self.port} {self.host_key}\n"

    def host_block(self, alias, known_hosts, **options):
        """The lines of an ssh config for this server. An option set to None is left out."""
        options = {
            "HostName": "127.0.0.1",
            "Port": self.port,
            "User": self.user,
            "IdentityFile": self.key,
            "IdentityAgent": "none",
            "UserKnownHostsFile": known_hosts,
            "GlobalKnownHostsFile": "/dev/null",
            **options,
        }
        lines = [f"  {name} {value}\n" for name, value in options.items() if value is not None]
        return f"Host {alias}\n{''.join(lines)}"

    def client_config(self, folder, alias="box", trusted=True, **options):
        """Writes `ssh_config` and `known_hosts` into `folder`, and returns the config's path."""
        known_hosts, config = Path(folder) / "known_hosts", Path(folder) / "ssh_config"
        known_hosts.write_text(self.known_hosts_line if trusted else "")
        config.write_text(self.host_block(alias, known_hosts, **options))
        return config

    def connections(self):
        """The server's processes for its open connections."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if child.name().startswith("sshd"):
                    found.append(child)
        return found

    def guests(self):
        """Jumpseat's guests that were started through this server, each with its keeper."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                is_guest = process.name().startswith("python") and process.cmdline()[-1:] == ["start"]
                if is_guest and process.environ().get("SSH_CONNECTION", "").endswith(f" {self.port}"):
                    found.append(process)
        return found

    def hide_python(self):
        """From the next login on, as far as Jumpseat's guest can tell."""
        (self.folder / "python3").write_text("#!/bin/sh\necho 'python3: not found' >&2; exit 127\n")
        (self.folder / "python3").chmod(0o755)
        path = f'environment="PATH={self.folder}:/usr/bin:/bin"'
        self.authorized_keys.write_text(f"{path} {self.authorized_keys.read_text()}")

    def freeze(self):
        """Open connections stay open and say nothing, as with a hung host."""
        self._frozen = self.connections()
        _each(self._frozen, psutil.Process.suspend)

    def thaw(self):
        _each(self._frozen, psutil.Process.resume)

    def cut(self):
        """Drops the open connections, and goes on listening."""
        _each(self.connections(), psutil.Process.kill)

    def go_down(self):
        """Until `start`. Its guests go on."""
        connections = self.connections()
        self.process.terminate()
        self.process.wait()
        _each(connections, psutil.Process.kill)

    def stop(self):
        if self.process.poll() is None:
            self.cut()
            self.process.terminate()
            self.process.wait()
        self.end_guests()

    def end_guests(self):
        _each(self.guests(), psutil.Process.terminate)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


async def cut(hub, sshd):
    """Returns once the daemon has noticed, however soon it connects again."""
    sshd.cut()
    await hub.bus.until(lambda: hub.state.computers["box"].status == "disconnected")


def _each(processes, action):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            action(process)
