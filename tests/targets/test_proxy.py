"""A real sandbox and its proxy, inside a small network of the test's own."""

import asyncio
import contextlib
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.targets import proxy
from support.parts import need
from support.small_internet import OWN, PREFIX, PRIVATE, PUBLIC
from support.target_owner import Owner

RAW = """
import socket, sys
with socket.create_connection(("127.0.0.1", 3128)) as proxy:
    proxy.sendall(eval(sys.argv[1]))
    proxy.shutdown(socket.SHUT_WR)
    print(proxy.makefile().read())
"""


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    for program in ("bwrap", "ip", "unshare", "nsenter", "curl"):
        need(program)
    with Owner(SandboxSpec(name="box", prefix=""), tmp_path_factory.mktemp("state"), prefix=PREFIX) as owner:
        yield owner


def send(box, expression):
    return box.run(shlex.join(["python3", "-c", RAW, expression]))


def test_a_plain_request_reaches_a_public_host_and_is_logged(box):
    seen = box.run("curl -sS --proxy-user a:b -H 'Expect: 100-continue' -d hello 'http://public.test/a?b'")
    assert seen.startswith("POST /a?b HTTP/1.1\nHost: public.test\n") and seen.endswith("\nhello")
    assert "Proxy-" not in seen
    assert box.requests == [["public.test", 80, True, PUBLIC]]


@pytest.mark.parametrize(("url", "path"), [("", "/"), ("?a", "/?a"), ("//a", "//a")])
def test_a_request_keeps_its_version_and_path_and_the_answer_ends_the_connection(box, url, path):
    answer = send(box, rf"b'GET http://public.test{url} HTTP/1.0\r\nX-Mine: 1\r\n\r\n'")
    head, _, seen = answer.partition("\n\n")
    assert head.endswith("Connection: close") and "keep-alive" not in head
    assert seen.startswith(f"GET {path} HTTP/1.0\nHost: public.test\nX-Mine: 1\nConnection: close\n")


def test_a_url_may_hold_letters_outside_ascii(box):
    seen = box.run("curl -sS -d é 'http://public.test/é?q=%20é'")
    assert seen.upper().startswith("POST /%C3%A9?Q=%20%C3%A9 HTTP") and seen.endswith("\né")


def test_a_tunnel_needs_no_host_header(box):
    inside = r"GET /a HTTP/1.0\r\nHost: public.test\r\n\r\n"
    answer = send(box, rf"b'CONNECT public.test:80 HTTP/1.1\r\n\r\n{inside}'")
    assert answer.startswith("HTTP/1.1 200") and "GET /a HTTP/1.0" in answer


def test_an_upgrade_carries_bytes_both_ways(box):
    request = r"GET http://public.test/echo HTTP/1.1\r\nHost: public.test\r\nUpgrade: echo\r\n\r\nhello"
    assert send(box, f"b'{request}'") == "HTTP/1.1 101 Switching\nConnection: upgrade\n\nhello\n"


def test_a_tunnel_carries_megabytes(box):
    assert int(box.run("curl -sS --proxytunnel http://public.test/bytes/20000000 | wc -c")) == 20_000_000


def test_a_client_that_keeps_connections_has_each_request_checked(box):
    seen = box.run("curl -sS http://public.test/ http://private.test/")
    assert seen.count("GET /") == 1
    assert [allowed for _, _, allowed, _ in box.requests] == [True, False]


@pytest.mark.parametrize(
    ("host", "why"),
    [
        (PRIVATE, "a private address"),
        ("private.test", "a private address"),
        ("mixed.test", "a private address"),
        ("127.0.0.1", "a loopback address"),
        ("disguised.test", "a loopback address"),
        ("2130706433", "a loopback address"),
        ("[::ffff:127.0.0.1]", "a loopback address"),
        ("0.0.0.0", "a reserved address"),
        (OWN, "an address of the host"),
    ],
)
def test_what_is_not_public_is_refused_and_logged_though_a_server_listens_there(box, host, why):
    for line in (f"CONNECT {host}:80", f"GET http://{host}/"):
        answer = send(box, f"b'{line} HTTP/1.1\\r\\nHost: public.test\\r\\n\\r\\n'")
        assert answer.startswith("HTTP/1.1 403") and why in answer
        [[_, port, allowed, detail]] = box.requests
        assert (port, allowed) == (80, False) and why in detail


def test_there_is_no_way_round_the_proxy(box):
    box.run(f"curl -sS --noproxy '*' http://{PUBLIC}/")
    assert (box.status, box.requests) == (7, [])


def test_failures_and_bad_requests_get_a_reason(box):
    assert "does not resolve" in box.run("curl -sS http://nowhere.test/")
    assert "Connection refused" in box.run("curl -sS http://public.test:81/")
    assert send(box, r"b'GET / HTTP/1.1\r\n\r\n'").startswith("HTTP/1.1 400")
    assert "this is a proxy" in send(box, r"b'GET / HTTP/1.1\r\nHost: public.test\r\n\r\n'")
    assert "502" in (answer := box.run("curl -sSi http://public.test/garbled")) and "not valid HTTP" in answer
    assert send(box, f"b'x' * {proxy.MAX_HEAD_BYTES}").startswith("HTTP/1.1 431")


def test_more_connections_than_the_limit_wait_their_turn(box):
    count = proxy.MAX_CONNECTIONS + 30
    urls = f"'http://public.test/[1-{count}]'"
    assert (
        box.run(f"curl -s --parallel --parallel-immediate --parallel-max 200 {urls}").count("GET /") == count
    )


@given(st.sampled_from([b"", b"CONNECT ", b"GET http://", b"GET http://a"]), st.binary(max_size=30))
def test_any_head_is_refused_or_names_a_printable_host(start, middle):
    async def read(_):
        return start + middle + b" HTTP/1.1\r\nHost: b\r\n\r\n"

    with contextlib.suppress(proxy.Refused):
        request = asyncio.run(proxy.read_request(read))
        assert request.host.isascii() and request.host.isprintable() and 0 < request.port < 65536
