"""Host keys, credentials and jump hosts, against real OpenSSH servers."""

import asyncio
import base64
import contextlib
import os
import socket
from hashlib import sha256

import asyncssh
import pytest
from asyncssh.agent import SSH_AGENT_IDENTITIES_ANSWER, SSH_AGENT_SIGN_RESPONSE, SSH_AGENTC_REQUEST_IDENTITIES
from asyncssh.packet import Byte, SSHPacket, String, UInt32
from asyncssh.sk_eddsa import _SKEd25519Key
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.providers.ssh import SshSpec
from jumpseat.targets.base import Spawn
from jumpseat.targets.ssh import config as ssh_config
from jumpseat.targets.ssh.address import Address
from jumpseat.targets.ssh.host_keys import HostKeys, Presented
from support.parts import need
from support.sshd import Sshd, agent_holding, free_port, keygen, make_key
from support.targets import Person, sh, started


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


def spec_for(config, address="box"):
    return SshSpec(name="box", prefix="", ssh=address, ssh_config=str(config))


async def log_in(spec, tmp_path, *answers, shells=0):
    """The questions that a working login asked."""
    person = Person(*answers)
    async with started(spec, tmp_path, person) as target:
        await asyncio.gather(*(target.spawn(Spawn(["cat"])) for _ in range(shells)))
        assert (await sh(target, "echo hi")).out == b"hi\n"
    assert person.losses == []
    return person.questions


async def refusal(spec, tmp_path, *answers):
    person = Person(*answers)
    with pytest.raises(JumpseatError) as caught:
        async with started(spec, tmp_path, person):
            pass
    assert person.losses == []
    return caught.value, person.questions


@pytest.mark.parametrize("hashed", ["yes", "no"])
async def test_an_unknown_key_is_asked_about_once_and_stored_as_openssh_would(sshd, tmp_path, hashed):
    spec = spec_for(sshd.client_config(tmp_path, trusted=False, HashKnownHosts=hashed))
    known = tmp_path / "known_hosts"
    known.write_text("a-damaged-line-without-a-newline")
    [(kind, text)] = await log_in(spec, tmp_path, "")
    assert kind == "confirm"
    assert keygen("-lf", sshd.folder / "host_key.pub").split()[1] in text
    assert sshd.host_key in keygen("-F", f"[127.0.0.1]:{sshd.port}", "-f", known)
    assert ("127.0.0.1" in known.read_text()) == (hashed == "no")
    assert await log_in(spec, tmp_path) == []


@pytest.mark.parametrize("answer", [None, JumpseatError("permission_denied", "No one is there.")])
async def test_a_key_that_is_not_trusted_is_not_stored_or_logged_in_to(sshd, tmp_path, answer):
    error, _ = await refusal(spec_for(sshd.client_config(tmp_path, trusted=False)), tmp_path, answer)
    assert error.code == "permission_denied"
    assert (tmp_path / "known_hosts").read_text() == ""
    assert "Accepted" not in sshd.log.read_text()


async def test_strict_checking_refuses_and_accept_new_stores_without_asking(sshd, tmp_path):
    strict = sshd.client_config(tmp_path, trusted=False, StrictHostKeyChecking="yes")
    error, questions = await refusal(spec_for(strict), tmp_path, "")
    assert "StrictHostKeyChecking" in error.hint and questions == []
    easy = sshd.client_config(tmp_path, trusted=False, StrictHostKeyChecking="accept-new")
    assert await log_in(spec_for(easy), tmp_path) == []
    assert (tmp_path / "known_hosts").read_text() == sshd.known_hosts_line


@pytest.mark.parametrize(
    ("kind", "checking"), [("ed25519", "ask"), ("ed25519", "no"), ("ecdsa", "accept-new")]
)
async def test_a_changed_key_is_refused_without_a_question(sshd, tmp_path, kind, checking):
    spec = spec_for(sshd.client_config(tmp_path, StrictHostKeyChecking=checking))
    line = f"[127.0.0.1]:{sshd.port} {make_key(tmp_path / 'old', kind=kind)}\n"
    (tmp_path / "known_hosts").write_text(line)
    error, questions = await refusal(spec, tmp_path, "")
    assert "has changed" in error.message and "ssh-keygen -R" in error.hint
    assert questions == [] and (tmp_path / "known_hosts").read_text() == line


async def test_a_host_certificate_counts_only_from_a_listed_authority_that_is_not_revoked(tmp_path):
    server = Sshd(tmp_path / "server", HostCertificate=tmp_path / "server" / "host_key-cert.pub")
    authority, other = make_key(tmp_path / "ca"), make_key(tmp_path / "other")
    keygen("-s", tmp_path / "ca", "-h", "-I", "test", "-n", "127.0.0.1", server.folder / "host_key.pub")
    with server as sshd:
        spec, known = spec_for(sshd.client_config(tmp_path)), tmp_path / "known_hosts"
        for lines in (f"@cert-authority * {other}", f"@cert-authority * {authority}\n@revoked * {authority}"):
            known.write_text(lines)
            assert (await refusal(spec, tmp_path, None))[0].code == "permission_denied"
        assert "Accepted" not in sshd.log.read_text()
        known.write_text(f"@cert-authority * {authority}")
        assert await log_in(spec, tmp_path) == []


@pytest.mark.parametrize("known", ["ed25519", "ecdsa"])
async def test_a_host_with_several_keys_is_asked_for_the_known_one(tmp_path, known):
    server = Sshd(tmp_path / "server", hostkey=tmp_path / "second")  # sshd ignores the case of a keyword
    keys = {"ed25519": server.host_key, "ecdsa": make_key(tmp_path / "second", kind="ecdsa")}
    with server as sshd:
        spec = spec_for(sshd.client_config(tmp_path))
        (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{sshd.port} {keys[known]}\n")
        assert await log_in(spec, tmp_path) == []


async def test_a_revoked_key_is_refused(sshd, tmp_path):
    spec = spec_for(sshd.client_config(tmp_path))
    (tmp_path / "known_hosts").write_text(f"{sshd.known_hosts_line}@revoked * {sshd.host_key}\n")
    error, questions = await refusal(spec, tmp_path, "")
    assert "revoked" in error.message and questions == []


async def test_the_key_of_port_22_does_not_contradict_that_of_another_port(sshd, tmp_path):
    spec = spec_for(sshd.client_config(tmp_path))
    (tmp_path / "known_hosts").write_text(f"127.0.0.1 {make_key(tmp_path / 'other')}\n")
    assert len(await log_in(spec, tmp_path, "")) == 1


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
async def test_a_passphrase_is_asked_only_for_the_right_key_and_only_for_the_first_connection(
    sshd, tmp_path, kind
):
    make_key(tmp_path / "unwanted", "other")
    sshd.authorized_keys.write_text(make_key(tmp_path / "locked", "sesame", kind))
    (tmp_path / "locked.pub").unlink()
    config = sshd.client_config(tmp_path, IdentityFile=tmp_path / "unwanted", UserKnownHostsFile="/dev/null")
    config.write_text(f"{config.read_text()}  IdentityFile {tmp_path}/locked\n")
    questions = await log_in(spec_for(config), tmp_path, "", "wrong", "sesame", shells=12)
    assert [kind for kind, _ in questions] == ["confirm", "secret", "secret"]
    assert questions[2][1] == f"That did not work. Passphrase for the key {tmp_path}/locked:"
    assert sshd.log.read_text().count("Accepted publickey") == 2
    error, questions = await refusal(spec_for(config), tmp_path, "", *"abcd")
    assert "wrong 3 times" in error.message and len(questions) == 4


async def test_a_certificate_beside_the_key_is_offered(sshd, tmp_path):
    sshd.authorized_keys.write_text(f"cert-authority {make_key(tmp_path / 'ca')}")
    keygen("-s", tmp_path / "ca", "-I", "test", "-n", sshd.user, f"{sshd.key}.pub")
    assert await log_in(spec_for(sshd.client_config(tmp_path)), tmp_path) == []


async def test_the_adders_agent_is_used_and_not_lent_to_the_host(sshd, tmp_path_factory, tmp_path):
    with agent_holding(tmp_path_factory.mktemp("agent") / "s", sshd.key) as path:
        options = {"IdentityFile": "none", "IdentityAgent": None, "ForwardAgent": "yes"}
        spec = spec_for(sshd.client_config(tmp_path, **options))
        error, _ = await refusal(replace(spec, ssh_agent=f"{path}-stale"), tmp_path)
        assert "refused the login" in error.message
        async with started(replace(spec, ssh_agent=str(path)), tmp_path) as target:
            assert (await sh(target, 'echo "[$SSH_AUTH_SOCK]"')).out == b"[]\n"


@pytest.mark.parametrize(
    "method", [{"PasswordAuthentication": "yes"}, {"KbdInteractiveAuthentication": "yes", "UsePAM": "yes"}]
)
async def test_a_password_is_asked_again_when_wrong_and_then_kept(tmp_path, method):
    with Sshd(tmp_path / "sshd", PermitRootLogin="yes", **method).with_account(password="sésame") as sshd:
        spec = spec_for(sshd.client_config(tmp_path, IdentityFile="none"))
        questions = await log_in(spec, tmp_path, "wrong", "sésame", shells=12)
        prompt = f"root@127.0.0.1:{sshd.port}: Password:"
        assert questions == [("secret", prompt), ("secret", f"That did not work. {prompt}")]
        error, questions = await refusal(spec, tmp_path, None)
        assert "declined" in error.message and len(questions) == 1


async def test_the_config_limits_the_questions(tmp_path):
    server = Sshd(tmp_path / "sshd", PermitRootLogin="yes", PasswordAuthentication="yes")
    with server.with_account(password="sesame") as sshd:
        once = sshd.client_config(tmp_path, IdentityFile="none", NumberOfPasswordPrompts=1)
        assert len((await refusal(spec_for(once), tmp_path, "wrong", "sesame"))[1]) == 1
        sshd.authorized_keys.write_text(make_key(tmp_path / "locked", "sesame"))
        never = sshd.client_config(tmp_path, IdentityFile=tmp_path / "locked", BatchMode="yes")
        error, questions = await refusal(spec_for(never), tmp_path, "sesame")
        assert "locked needs a passphrase, and BatchMode" in error.message and questions == []


@pytest.mark.parametrize("passphrase", [None, "sesame"])
async def test_a_fido_key_file_is_given_as_the_cause_and_does_not_stop_other_keys(sshd, tmp_path, passphrase):
    # Such a file holds only a handle for the device, so one can be made without it.
    public = asyncssh.generate_private_key("ssh-ed25519").public_data[-32:]
    key, file = _SKEd25519Key.make_private((public, "ssh:", 1, b"handle", b"")), tmp_path / "id_sk"
    key.write_private_key(file, passphrase=passphrase, rounds=1, ignore_few_rounds=True)
    assert "ED25519-SK" in keygen("-lf", file)
    key.append_public_key(sshd.authorized_keys)
    config = sshd.client_config(tmp_path, IdentityFile=file)
    error, questions = await refusal(spec_for(config), tmp_path)
    assert f"{file} is a FIDO security key" in error.message and "ssh-add" in error.message
    assert questions == []
    config.write_text(f"{config.read_text()}  IdentityFile {sshd.key}\n")
    assert await log_in(spec_for(config), tmp_path) == []


async def test_a_fido_key_works_through_an_agent(sshd, tmp_path_factory, tmp_path):
    """The agent is a stand-in that signs as a device would, and sshd checks the signature."""
    device, kind = Ed25519PrivateKey.generate(), "sk-ssh-ed25519@openssh.com"
    public = String(kind) + String(device.public_key().public_bytes_raw()) + String("ssh:")
    touched_once = Byte(1) + UInt32(1)

    async def agent(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError):
            while True:
                request = SSHPacket(await reader.readexactly(int.from_bytes(await reader.readexactly(4))))
                if request.get_byte() == SSH_AGENTC_REQUEST_IDENTITIES:
                    answer = Byte(SSH_AGENT_IDENTITIES_ANSWER) + UInt32(1) + String(public) + String("")
                else:
                    _key, data = request.get_string(), request.get_string()
                    signed = device.sign(sha256(b"ssh:").digest() + touched_once + sha256(data).digest())
                    signature = String(kind) + String(signed) + touched_once
                    answer = Byte(SSH_AGENT_SIGN_RESPONSE) + String(signature)
                writer.write(String(answer))

    sshd.authorized_keys.write_text(f"{kind} {base64.b64encode(public).decode()}\n")
    path = tmp_path_factory.mktemp("agent") / "s"
    async with await asyncio.start_unix_server(agent, path):
        config = sshd.client_config(tmp_path, IdentityFile="none", IdentityAgent=path)
        assert await log_in(spec_for(config), tmp_path) == []
    assert "ED25519-SK" in sshd.log.read_text()


@pytest.mark.parametrize(
    "others", [{"PubkeyAuthentication": "no"}, {}, {"PasswordAuthentication": "yes"}], ids=str
)
async def test_kerberos_is_given_as_the_cause(tmp_path, others):
    with Sshd(tmp_path / "sshd", GSSAPIAuthentication="yes", **others) as sshd:
        config = sshd.client_config(tmp_path, IdentityFile="none", GSSAPIAuthentication="yes")
        error, _ = await refusal(spec_for(config), tmp_path)
        assert "Kerberos" in error.message


async def test_check_host_ip_notices_another_key_under_the_address(sshd, tmp_path):
    """Loopback is exempt, so this puts a key to the check with no connection."""
    file = sshd.client_config(tmp_path, CheckHostIP="yes", StrictHostKeyChecking="yes")
    other = f"[192.0.2.1]:{sshd.port} {make_key(tmp_path / 'other')}\n"
    (tmp_path / "known_hosts").write_text(sshd.known_hosts_line + other)
    keys = HostKeys(await ssh_config.load(Address("box"), str(file), "", None, os.environ), Person())
    await keys.load()
    key = asyncssh.import_public_key(sshd.host_key)
    await keys.verify(Presented(key=key, certificate=None, address="192.0.2.2"))
    moved = Presented(key=key, certificate=None, address="192.0.2.1")
    assert not keys.accepts(moved)
    with pytest.raises(JumpseatError, match="CheckHostIP"):
        await keys.verify(moved)


async def test_a_jump_host_gets_the_same_care(sshd, tmp_path):
    with Sshd(tmp_path / "jump") as jump:
        jump.authorized_keys.write_text(make_key(tmp_path / "locked", "sesame"))
        config = sshd.client_config(tmp_path, trusted=False, ProxyJump="hop")
        known = tmp_path / "known_hosts"
        config.write_text(
            config.read_text() + jump.host_block("hop", known, IdentityFile=tmp_path / "locked")
        )
        questions = await log_in(spec_for(config), tmp_path, "", "sesame", "", shells=12)
        assert [kind for kind, _ in questions] == ["confirm", "secret", "confirm"]
        assert known.read_text() == jump.known_hosts_line + sshd.known_hosts_line
        assert jump.log.read_text().count("Accepted") == 1
        known.write_text(f"[127.0.0.1]:{jump.port} {sshd.host_key}\n{sshd.known_hosts_line}")
        error, _ = await refusal(spec_for(config), tmp_path, "sesame")
        assert f"127.0.0.1:{jump.port} has changed" in error.message


async def test_a_proxy_command_carries_the_connection(sshd, tmp_path):
    config = sshd.client_config(tmp_path)
    through = f"{need('ssh')} -F {config} -W %h:%p box"
    config.write_text(
        config.read_text() + sshd.host_block("far", tmp_path / "known_hosts", ProxyCommand=through)
    )
    assert await log_in(spec_for(config, "far"), tmp_path) == []
    assert sshd.log.read_text().count("Accepted") == 2


async def test_a_host_that_cannot_be_used_says_why(sshd, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for options, words in [
            ({"Port": free_port()}, "Connection refused"),
            ({"Port": silent.getsockname()[1], "ConnectTimeout": 1}, "no answer in 1 s"),
            ({"Port": "many"}, "line 3"),
        ]:
            error, _ = await refusal(spec_for(sshd.client_config(tmp_path, **options)), tmp_path)
            assert words in error.message and error.hint
    with Sshd(tmp_path / "bare", Subsystem="other /bin/false") as bare:
        error, _ = await refusal(spec_for(bare.client_config(tmp_path)), tmp_path)
        assert "does not serve SFTP" in error.message
