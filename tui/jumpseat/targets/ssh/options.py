"""The options of ssh config: what Jumpseat does about each, and their values for one host."""

from __future__ import annotations

import hashlib
import os
import pwd
import re
import socket
from collections.abc import Mapping
from pathlib import Path

from jumpseat.errors import JumpseatError
from jumpseat.targets.ssh.address import Address
from jumpseat.text import one_line


def _names(text: str) -> frozenset[str]:
    return frozenset(text.lower().split())


# These choose the host and the other options, so they are spent once the config is read.
RESOLVING = _names("""
    Host Match Include Tag IgnoreUnknown CanonicalDomains CanonicalizeFallbackLocal CanonicalizeHostname
    CanonicalizeMaxDots CanonicalizePermittedCNAMEs
""")
HONOURED = _names("""
    Hostname Port User ProxyJump ProxyCommand ProxyUseFdpass ConnectTimeout ServerAliveInterval
    ServerAliveCountMax RekeyLimit SendEnv SetEnv
    StrictHostKeyChecking UserKnownHostsFile GlobalKnownHostsFile KnownHostsCommand RevokedHostKeys
    HostKeyAlias HostKeyAlgorithms HashKnownHosts CheckHostIP NoHostAuthenticationForLocalhost
    FingerprintHash RequiredRSASize
    IdentityFile CertificateFile IdentitiesOnly IdentityAgent BatchMode NumberOfPasswordPrompts
    KbdInteractiveDevices
""")
# Honoured by asyncssh, which is given them as they are.
PASSED_ON = _names("""
    AddressFamily BindAddress TCPKeepAlive Compression Ciphers MACs KexAlgorithms CASignatureAlgorithms
    PreferredAuthentications PubkeyAuthentication PubkeyAcceptedAlgorithms PasswordAuthentication
    KbdInteractiveAuthentication
""")
# Further ways to prove who the host or the user is. Going without trusts no more, and a failure names them.
UNAVAILABLE = _names("""
    VerifyHostKeyDNS PKCS11Provider SecurityKeyProvider HostbasedAuthentication HostbasedAcceptedAlgorithms
    EnableSSHKeysign GSSAPIAuthentication GSSAPIKeyExchange GSSAPIKexAlgorithms GSSAPIClientIdentity
    GSSAPIServerIdentity GSSAPIRenewalForcesRekey GSSAPITrustDns
""")
# Meant for a person's own logins. An agent must not be lent their keys, display or ports.
NOT_LENT = _names("""
    ForwardAgent ForwardX11 ForwardX11Timeout ForwardX11Trusted XAuthLocation GSSAPIDelegateCredentials
    LocalForward RemoteForward DynamicForward ClearAllForwardings ExitOnForwardFailure GatewayPorts
    PermitRemoteOpen StreamLocalBindMask StreamLocalBindUnlink Tunnel TunnelDevice
""")
# These change neither which host is reached, nor as whom, nor what is trusted. The last are Apple's or old.
HARMLESS = _names("""
    RemoteCommand RequestTTY SessionType StdinNull ForkAfterAuthentication LocalCommand PermitLocalCommand
    EscapeChar EnableEscapeCommandline ControlMaster ControlPath ControlPersist ConnectionAttempts
    ChannelTimeout IPQoS ObscureKeystrokeTiming AddKeysToAgent UpdateHostKeys VisualHostKey WarnWeakCrypto
    VersionAddendum LogLevel LogVerbose SyslogFacility
    UseKeychain AppleMultipath Protocol Cipher CompressionLevel UseRoaming UsePrivilegedPort
    RSAAuthentication RhostsRSAAuthentication
""")
ACCEPTED = RESOLVING | HONOURED | PASSED_ON | UNAVAILABLE | NOT_LENT | HARMLESS
# Setting one of these stops the login. So does one that is not listed here, such as a later OpenSSH may add.
REFUSED = _names("BindInterface RefuseConnection")

FORMER_NAMES = {
    "challengeresponseauthentication": "kbdinteractiveauthentication",
    "hostbasedkeytypes": "hostbasedacceptedalgorithms",
    "keepalive": "tcpkeepalive",
    "pubkeyacceptedkeytypes": "pubkeyacceptedalgorithms",
    "rsaminsize": "requiredrsasize",
}
SYSTEM_CONFIG = Path("/etc/ssh/ssh_config")
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def unreadable(cause: str) -> JumpseatError:
    message = f"The ssh config cannot be read: {one_line(cause, 600)}."
    return JumpseatError("invalid_argument", message, hint="Correct it, or give --ssh-config.")


def cannot_honour(option: str, why: str = "") -> JumpseatError:
    reason = f": {why}" if why else ""
    message = f"Jumpseat cannot honour {one_line(option)} in the ssh config{reason}."
    return JumpseatError("unsupported", message, hint="Change it for this host, or give --ssh-config.")


class Options:
    """The values that apply to one host, under lower-case names."""

    def __init__(self, address: Address, environment: Mapping[str, str]) -> None:
        self.address, self.environment = address, environment
        self.values: dict[str, list[str]] = {}
        self.home = environment.get("HOME") or os.path.expanduser("~")
        self.digest = ""  # %C, where ssh has given it: its recipe differs by version

    def each(self, name: str, otherwise: list[str] | None = None) -> list[str]:
        return [value for value in self.values.get(name.lower(), otherwise or []) if value.lower() != "none"]

    def text(self, name: str) -> str:
        """Empty if it is not set, or is `none`."""
        return " ".join(self.each(name))

    def flag(self, name: str) -> bool:
        return self.text(name).lower() not in ("", "no", "false")

    def number(self, name: str, otherwise: int = 0) -> int:
        try:
            return int(self.text(name) or otherwise)
        except ValueError:
            raise unreadable(f"{name} must be a plain number, not {self.text(name)}") from None

    def seconds(self, name: str) -> int:
        """Reads a time such as `1m30s`. 0 if it is not set."""
        text = self.text(name).lower()
        if not re.fullmatch(r"(\d+[smhdw])*\d*", text):
            raise unreadable(f"{name} must be a time, not {text}")
        return sum(int(count) * _SECONDS_IN[unit] for count, unit in re.findall(r"(\d+)(\D?)", text))

    @property
    def local_user(self) -> str:
        try:
            return pwd.getpwuid(os.getuid()).pw_name
        except KeyError:  # as in a container, under a uid with no account
            return self.environment.get("LOGNAME") or self.environment.get("USER", "")

    @property
    def hostname(self) -> str:
        return self.text("Hostname") or self.address.host.lower()

    @property
    def port(self) -> int:
        return self.address.port or self.number("Port", 22)

    @property
    def user(self) -> str:
        return self.values.get("user", [""])[0] or self.local_user

    def _tokens(self) -> dict[str, str]:
        local = socket.gethostname()
        digest = hashlib.sha1(os.fsencode(f"{local}{self.hostname}{self.port}{self.user}")).hexdigest()
        return {
            "%": "%",
            "C": self.digest or digest,
            "d": self.home,
            "h": self.hostname,
            "i": str(os.getuid()),
            "j": self.text("ProxyJump"),
            "k": self.text("HostKeyAlias") or self.address.host,
            "L": local.partition(".")[0],
            "l": local,
            "n": self.address.host,
            "p": str(self.port),
            "r": self.user,
            "u": self.local_user,
        }

    def command(self, text: str) -> str:
        """Fills in tokens such as `%h`. Variables are left to the shell."""
        tokens = self._tokens()
        return re.sub("%(.)", lambda found: tokens.get(found[1], found[0]), text)

    def expand(self, text: str, **more_tokens: str) -> str:
        """Fills in tokens and `${VARIABLES}` in one pass, so that no value is expanded again."""
        tokens = self._tokens() | more_tokens

        def value(found: re.Match[str]) -> str:
            token, variable = found.groups()
            if token:
                return tokens.get(token, found[0])
            if variable not in self.environment:
                raise unreadable(f"it uses the variable {variable}, which is not set")
            return self.environment[variable]

        return re.sub(r"%(.)|\$\{(.*?)\}", value, text)

    def path(self, text: str) -> Path:
        return Path(os.path.expanduser(self.expand(re.sub("^~(?=/|$)", "%d", text))))

    def paths(self, name: str, otherwise: list[str] | None = None) -> list[Path]:
        return [self.path(text) for text in self.each(name, otherwise)]
