"""Jumpseat does with an ssh config what the real `ssh` does, or says which option it cannot honour."""

import contextlib
import gzip
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from jumpseat.errors import JumpseatError
from jumpseat.targets.ssh import options, programs, without_openssh
from jumpseat.targets.ssh.address import Destination
from jumpseat.targets.ssh.lasting import choose_target
from jumpseat.targets.ssh.login import Route
from support.parts import need
from support.ssh_configs import CASES, KNOWN, USUAL, Case
from support.sshd import Sshd, agent_holding, keygen, make_key, private_ssh
from support.targets import Person, sh
from support.waiting import eventually


class Site:
    """Two servers, and the keys, lists and agents that the configs name."""

    def __init__(self, folder, stack):
        self.box = box = Sshd(
            folder / "box",
            AcceptEnv="SENT",
            hostkey=folder / "host_ecdsa",  # sshd ignores the case of a keyword
            HOSTKEY=folder / "host_rsa",
            HostCertificate=folder / "box/host_key-cert.pub",
        )
        self.hop = hop = Sshd(folder / "hop", AuthorizedKeysFile=box.authorized_keys)
        ca, signed = folder / "ca", folder / "signed"
        self.values = values = {
            "site": folder,
            "user": box.user,
            "key": box.key,
            "private": box.key.read_text(),
            "host_key": box.host_key,
            "hop_key": hop.host_key,
            "ecdsa_key": make_key(folder / "host_ecdsa", kind="ecdsa"),
            "rsa_key": make_key(folder / "host_rsa", kind="rsa"),
            "ca": make_key(ca),
            "relay": f"{sys.executable} -IS {Path(__file__).parents[1] / 'support/relay.py'}",
        }
        principals = "127.0.0.1,certified"
        keygen("-s", ca, "-h", "-I", "box", "-z", "7", "-n", principals, box.folder / "host_key.pub")
        make_key(signed)
        keygen("-s", ca, "-I", "me", "-n", box.user, f"{signed}.pub")
        (folder / "signed-cert.pub").rename(folder / f"{box.user}.cert")
        with box.authorized_keys.open("a") as file:
            file.write(f"cert-authority {values['ca']}\n{make_key(folder / 'rsa', kind='rsa')}\n")
        for name, text in {"key": box.host_key, "other": hop.host_key, "serial": "serial: 7"}.items():
            (folder / "revoking").write_text(f"{text}\n")
            keygen("-k", "-f", folder / f"{name}.krl", "-s", f"{ca}.pub", folder / "revoking")
        spares = [folder / f"spare{number}" for number in range(7)]
        for spare in spares:
            make_key(spare)
        for name, keys in {
            "agent": [box.key],
            "signed_agent": [signed],
            "full_agent": [*spares, box.key],
        }.items():
            values[name] = stack.enter_context(agent_holding(folder / name, *keys))
        values["port"], values["hop_port"] = stack.enter_context(box).port, stack.enter_context(hop).port

    def logins(self):
        return [server.log.read_text().count("Accepted ") for server in (self.box, self.hop)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Site(tmp_path_factory.mktemp("site"), stack)


class Account:
    """A person with a home, whose ~/.ssh/config is that of a case."""

    def __init__(self, site, home, case, openssh=True, system_config="", hosts=""):
        self.site, self.home = site, home
        files = {".ssh/config": f"{case.config}\n{USUAL}", "known": KNOWN, **case.files}
        files |= {".ssh/id_ed25519": "<private>"} if case.key else {}
        self.files = {home / self.fill(name): self.fill(text) for name, text in files.items()}
        self.write_files()
        self.address = self.fill(case.address)
        programs = private_ssh(home, self.fill(system_config), hosts)
        self.ssh = programs / "ssh"
        self.environment = {name: self.fill(value) for name, value in case.env.items()}
        self.environment |= {"HOME": str(home), "PATH": str(programs if openssh else home / "empty")}

    def fill(self, text):
        values = {**self.site.values, "home": self.home}
        return re.sub(r"<(\w+)>", lambda found: str(values[found[1]]), text)

    def write_files(self):
        for path, text in self.files.items():
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, errors="surrogateescape")
            path.chmod(0o700)

    def real_ssh(self):
        """What $SENT is on the host, or None if ssh fails. It has no terminal, so it can ask nothing."""
        command = [self.ssh, f"ssh://{self.address}", 'printf %s "$SENT"']
        done = subprocess.run(
            command,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,
        )
        print(done.stderr.decode())
        self.write_files()
        return None if done.returncode else done.stdout.decode()

    @contextlib.asynccontextmanager
    async def target(self, person=None):
        destination = Destination(address=self.address, config_file=None, agent=None)
        target = await choose_target(Route(destination, person or Person(), self.environment), {}, None)
        await target.start()
        try:
            yield target
        finally:
            await target.close()

    async def jumpseat(self):
        async with self.target() as target:
            return (await sh(target, 'printf %s "$SENT"')).out.decode()

    async def refusal(self):
        """The error, after any question, which the person declines."""
        person = Person()
        with pytest.raises(JumpseatError) as caught:
            async with self.target(person):
                pass
        return " ".join([*(text for _, text in person.questions), str(caught.value)])


@pytest.fixture(autouse=True)
def bare_daemon(monkeypatch, tmp_path):
    """Nothing may come from the daemon's own environment, or from this machine's ssh config."""
    monkeypatch.setenv("HOME", str(tmp_path / "not-the-persons"))
    monkeypatch.setenv("LOGNAME", "liar")
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setattr(without_openssh, "SYSTEM_CONFIG", tmp_path / "bin/_etc_ssh_ssh_config")


@pytest.fixture(params=[True, False], ids=["OpenSSH", "no OpenSSH"])
def openssh(request):
    return request.param


@contextlib.contextmanager
def logging_in(site, box, hop):
    before = site.logins()
    yield
    assert site.logins() == [before[0] + box, before[1] + hop]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())
async def test_a_config_means_what_it_means_to_ssh(site, tmp_path, case, openssh):
    account = Account(site, tmp_path, case, openssh)
    refused = case.refused if openssh else case.needs_openssh or case.refused
    if openssh:
        with logging_in(site, box=not refused, hop=case.hops):
            assert account.real_ssh() == (None if refused else case.prints)
    with logging_in(site, box=not refused, hop=case.hops):
        if refused:
            assert refused in await account.refusal()
        else:
            assert await account.jumpseat() == case.prints


async def test_the_machines_config_counts_too(site, tmp_path, openssh):
    case = Case("", files={"bad": "<host_key>"})
    account = Account(site, tmp_path, case, openssh, system_config="RevokedHostKeys <home>/bad")
    assert account.real_ssh() is None
    assert "RevokedHostKeys" in await account.refusal()


async def test_the_home_is_the_accounts_as_for_ssh(site, tmp_path):
    account = Account(site, tmp_path, Case("SetEnv SENT=mine"))
    account.environment["HOME"] = str(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/.ssh").mkdir(parents=True)
    (tmp_path / "elsewhere/.ssh/config").write_text("User other")
    assert await account.jumpseat() == account.real_ssh() == "mine"


async def test_home_stands_in_for_an_account_with_no_config(site, tmp_path, openssh):
    files = {".ssh/config": "SetEnv SENT=home\nHost far", ".ssh/known_hosts": KNOWN}
    case = Case("", files=files, address="127.0.0.1:<port>")
    account = Account(site, tmp_path, case, openssh)
    home = tmp_path / "else where"
    home.mkdir()
    (tmp_path / ".ssh").rename(home / ".ssh")
    account.environment["HOME"] = str(home)
    assert await account.jumpseat() == "home"
    if openssh:  # What ssh would refuse is still refused.
        (tmp_path / ".ssh").mkdir()
        (tmp_path / ".ssh/known_hosts").write_text(f"@revoked * {site.box.host_key}")
        assert "revoked in known_hosts" in await account.refusal()
        (tmp_path / "bin/_etc_ssh_ssh_config").write_text(f"RevokedHostKeys {site.box.folder}/host_key.pub")
        assert "RevokedHostKeys" in await account.refusal()


async def test_with_no_config_the_usual_files_are_used(site, tmp_path, openssh):
    files = {".ssh/config": "", ".ssh/known_hosts": KNOWN}
    account = Account(site, tmp_path, Case("", files=files, address="<user>@127.0.0.1:<port>"), openssh)
    (tmp_path / ".ssh/config").unlink()
    assert await account.jumpseat() == ""


async def test_a_name_is_made_canonical(site, tmp_path):
    config = """CanonicalizeHostname always
        CanonicalDomains none.test lab.test
        HostName %h
        ProxyCommand <relay> %p
        Host *.lab.test
          SetEnv SENT=lab"""
    case = Case(config, files={"known": "[box.lab.test]:<port> <host_key>"})
    account = Account(site, tmp_path, case, hosts="box.lab.test box.lab.test.")
    assert await account.jumpseat() == account.real_ssh() == "lab"


async def test_a_file_is_named_by_the_hash_that_ssh_makes(site, tmp_path):
    case = Case("Host box\n  ProxyJump hop\n  IdentityFile ~/%C\n  ControlPath ~/%C")
    account = Account(site, tmp_path, case)
    resolved = subprocess.check_output([account.ssh, "-GT", "box"], text=True)
    Path(re.search("^controlpath (.*)", resolved, re.MULTILINE)[1]).write_text(site.values["private"])
    assert await account.jumpseat() == ""


async def test_a_network_condition_for_another_host_is_no_obstacle(site, tmp_path, openssh):
    account = Account(site, tmp_path, Case("Match host far localnetwork 192.0.2.0/24\n  User other"), openssh)
    if openssh and account.real_ssh() is None:  # OpenSSH has had it since 9.4
        assert "localnetwork" in await account.refusal()
    else:
        assert await account.jumpseat() == ""


async def test_options_for_a_persons_own_logins_do_not_get_in_the_way(site, tmp_path, openssh):
    config = """RemoteCommand tmux
        RequestTTY force
        SessionType none
        ControlMaster auto
        ControlPath ~/master
        RemoteForward <home>/lent <home>/mine
        PermitLocalCommand yes
        LocalCommand : > <home>/ran"""
    async with Account(site, tmp_path, Case(config), openssh).target() as target:
        assert (await sh(target, "echo hi")).out == b"hi\n"
        assert not any((tmp_path / name).exists() for name in ("master", "lent", "ran"))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("IgnoreUnknown *\nBindInterface lo", "cannot honour bindinterface"),
        ("KexAlgorithms sntrup761x25519-sha512@openssh.com", "cannot honour KexAlgorithms"),
        ("Host box\n  ProxyJump hop\nHost hop\n  ProxyJump box", "more than 8 hosts"),
        ("PKCS11Provider /nowhere.so\nIdentityFile none", "PKCS11Provider"),
        ("VerifyHostKeyDNS yes\nUserKnownHostsFile none", "cannot check it by VerifyHostKeyDNS"),
        ("FingerprintHash md5\nUserKnownHostsFile none", "ssh-ed25519 MD5:"),
    ],
)
async def test_what_cannot_be_honoured_is_named(site, tmp_path, openssh, config, words):
    with logging_in(site, box=0, hop=0):
        assert words in await Account(site, tmp_path, Case(config), openssh).refusal()


async def test_an_option_of_a_later_openssh_is_refused_only_when_it_is_set(site, tmp_path, monkeypatch):
    monkeypatch.setattr("jumpseat.targets.ssh.openssh.ACCEPTED", options.ACCEPTED - {"visualhostkey"})
    account = Account(site, tmp_path, Case("Host strict\n  VisualHostKey yes"))
    assert await account.jumpseat() == ""
    account.address = "strict"
    assert "cannot honour visualhostkey" in await account.refusal()


def test_every_option_of_the_installed_openssh_has_been_decided_on():
    printed = subprocess.check_output([need("ssh"), "-GT", "-F", "/dev/null", "box"], text=True)
    names = {line.split()[0] for line in printed.splitlines()}
    with contextlib.suppress(FileNotFoundError):  # a small image has no manual
        manual = gzip.decompress(Path("/usr/share/man/man5/ssh_config.5.gz").read_bytes()).decode()
        names |= set(re.findall(r"^\.It Cm ([A-Z]\w+)", manual, re.MULTILINE))
    assert {name.lower() for name in names} - options.ACCEPTED - options.REFUSED == set()


async def test_an_ssh_that_is_not_openssh_is_not_asked(site, tmp_path):
    account = Account(site, tmp_path, Case(""))
    account.ssh.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked; echo Dropbear >&2')
    assert await account.jumpseat() == ""
    assert (tmp_path / "asked").read_text() == "-V\n"


async def test_a_wrapper_around_ssh_may_set_its_own_control_path(site, tmp_path):
    account = Account(site, tmp_path, Case(""))
    account.ssh.write_text(account.ssh.read_text().removesuffix('"$@"\n') + '-o ControlPath=none "$@"')
    assert await account.jumpseat() == account.real_ssh() == ""


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('Match exec "/bin/{sleep}"', "did not finish"),
        ("KnownHostsCommand /bin/sh -c '/bin/{sleep}; :'", "KnownHostsCommand did not finish"),
        ("ConnectTimeout 1\nProxyCommand /bin/sh -c '/bin/{sleep}; :'", "no answer in 1 s"),
    ],
)
async def test_a_command_that_hangs_is_ended(site, tmp_path, monkeypatch, sleepers, config, words):
    monkeypatch.setattr(programs, "RUN_SECONDS", 2)
    account = Account(site, tmp_path, Case(config.replace("/bin/{sleep}", sleepers.command)))
    account.environment["PATH"] += ":/usr/bin:/bin"
    assert words in await account.refusal()
    await eventually(lambda: not sleepers.alive())


async def test_a_job_that_a_condition_leaves_running_holds_nothing_up(site, tmp_path, sleepers):
    account = Account(site, tmp_path, Case(f'Match exec "{sleepers.command} &"'))
    account.environment["PATH"] += ":/usr/bin:/bin"
    assert await account.jumpseat() == ""
    await eventually(sleepers.alive)


async def test_a_command_that_prints_without_end_is_stopped(site, tmp_path):
    account = Account(site, tmp_path, Case(f"KnownHostsCommand {need('yes')}"))
    assert "KnownHostsCommand printed over" in await account.refusal()


async def test_a_proxy_command_ends_with_its_connection(site, tmp_path):
    config = "ProxyCommand /bin/sh -c 'echo $$ > <home>/pid; <relay> %p; /bin/sleep 600'"
    async with Account(site, tmp_path, Case(config)).target():
        proxy = psutil.Process(int((tmp_path / "pid").read_text()))
    await eventually(lambda: not proxy.is_running())
