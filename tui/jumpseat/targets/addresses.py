"""Decides which addresses a sandbox may reach through its proxy."""

from __future__ import annotations

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# Written out because `is_global` has given different answers from one Python release to the next.
_NOT_PUBLIC = [
    (ip_network(network), what)
    for what, networks in {
        "a loopback address": "127.0.0.0/8 ::1/128",
        "a private address": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7 fec0::/10",
        "a link-local address": "169.254.0.0/16 fe80::/10",
        "a cloud's internal address": "168.63.129.16/32",
        "a multicast address": "224.0.0.0/4 ff00::/8",
        "a reserved address": "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 "
        "198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 2001::/23 2001:db8::/32 2002::/16 3fff::/20",
    }.items()
    for network in networks.split()
]
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


def why_not_public(address: str) -> str | None:
    """What kind of address this is, such as "a private address", or None if it is a public one."""
    try:
        ip = ip_address(address)
    except ValueError:
        return "not an address"
    if isinstance(ip, IPv6Address):
        if ip.scope_id:
            return "a link-local address"
        if ip.ipv4_mapped or ip in _NAT64:
            ip = IPv4Address(int(ip) & 0xFFFFFFFF)
    for network, what in _NOT_PUBLIC:
        if ip in network:
            return what
    return "a reserved address" if ip.version == 6 and ip not in _GLOBAL_UNICAST else None
