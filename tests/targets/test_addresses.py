"""The address rules, as a pure function. Nothing here opens a socket."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumpseat.targets.addresses import why_not_public

KINDS = {
    None: "1.0.0.0 9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2600::1 "
    "::ffff:11.0.0.1 64:ff9b::b00:1",
    "a loopback address": "127.0.0.1 127.255.255.254 ::1 ::ffff:127.0.0.1 ::ffff:7f00:1 64:ff9b::7f00:1",
    "a private address": "10.0.0.0 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 fd00::1 ::ffff:10.1.2.3",
    "a link-local address": "169.254.0.1 169.254.255.255 fe80::1 2600::1%eth0",
    "a multicast address": "224.0.0.1 239.255.255.255 ff02::1",
    "a reserved address": "0.0.0.0 0.1.2.3 255.255.255.255 198.18.0.1 192.0.2.1 :: ::7f00:1 2002:7f00:1:: "
    "2001::1 2001:db8::1 64:ff9b:1::1",
    "not an address": "localhost 2130706433 0x7f.1 011.0.0.1",
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_address_is_named_for_what_it_is(kind):
    addresses = KINDS[kind].split()
    assert {address: why_not_public(address) for address in addresses} == dict.fromkeys(addresses, kind)


@given(st.ip_addresses())
def test_whatever_is_allowed_the_standard_library_calls_global(address):
    plain = getattr(address, "ipv4_mapped", None) or address
    assert why_not_public(str(address)) or (plain.is_global and not plain.is_multicast)


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_nothing(address):
    assert len({why_not_public(f"{wrapper}{address}") for wrapper in ("", "::ffff:", "64:ff9b::")}) == 1
