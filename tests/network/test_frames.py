"""Frames from inside are untrusted: none may crash the router, and none may leave unnoted."""

import os
import ssl
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from ipaddress import IPv6Address, ip_address

import pytest
from dpkt.tcp import TH_ACK, TH_FIN, TH_RST, TH_SYN
from hypothesis import example, given
from hypothesis import strategies as st

from conformance.base.errors import Blocked
from conformance.internet import ledger as ledger_module
from conformance.internet import tcp as tcp_module
from conformance.internet.authority import Authority
from conformance.internet.ledger import Arrival
from conformance.internet.plug import PROGRAM
from conformance.internet.resolver import query_for, read_answer
from conformance.internet.router import MAC
from conformance.internet.world import Internet
from conformance.model.network import NetworkSettings, Page
from tests.harness import ROOT
from tests.network import frames
from tests.network.frames import (
    FRAMES,
    GATEWAY,
    NONCE,
    OUTSIDE,
    OUTSIDE6,
    OWN,
    QUERY,
    REQUEST,
    STREAMS,
    TCP_NUMBER,
    UDP,
    Client,
    Outside,
    four,
    six,
    tcp,
    udp,
)
from tests.seeded import seeded

# `ssl` reports an SNI that is not ASCII in this way, and then refuses the handshake.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")

LARGE = Page("a.example", "/large", bytes(range(256)) * 4096, ())
FOR_LARGE = b"GET /large HTTP/1.1\r\nHost: a.example\r\n\r\n"
MARK = NONCE.encode()
HOLD = ["unshare", "--map-current-user", "--keep-caps", "--net", "perl", "-e", PROGRAM]


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def outside(authority):
    return Outside(authority, [LARGE])


@st.composite
def mutated(draw, originals):
    data = bytearray(draw(originals))
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(data)) | st.integers(12, 80))
        new = draw(st.binary(max_size=3))
        data[at : at + draw(st.sampled_from([len(new), len(new), 0, 8, len(data)]))] = new
    return bytes(data)


ANY_FRAME = st.one_of(
    mutated(st.integers(0, len(FRAMES) - 1).map(lambda n: FRAMES[n])),
    st.builds(frames.ethernet, st.sampled_from([0x0800, 0x0806, 0x86DD, 0x8100]), st.binary()),
    st.builds(four, st.integers(0, 255), st.binary()),
    st.builds(
        six,
        st.integers(0, 255),
        st.binary(),
        through=st.lists(st.sampled_from([0, 43, 44, 50, 51, 60]), max_size=4),
    ),
)


def addressed_outside(frame):
    """Gives the address outside that a frame is for, read without the router's own parser."""
    start, end = {b"\x08\x00": (30, 34), b"\x86\xdd": (38, 54)}.get(frame[12:14], (0, 0))
    if not (end and frame.startswith(MAC) and len(frame) >= end):
        return None
    address = ip_address(frame[start:end])
    to_all = address.is_multicast or str(address) in ("255.255.255.255", "172.31.200.255")
    return None if to_all or (address.version == 6 and address.is_link_local) else str(address)


@seeded(500)
@given(sent=st.lists(ANY_FRAME, min_size=1, max_size=3), resolves=st.booleans())
@example(sent=[six(UDP, udp(53, QUERY), through=[frames.FRAGMENT, frames.OPTIONS])], resolves=False)
def test_nothing_addressed_outside_goes_unnoted(authority, sent, resolves):
    outside = Outside(authority, resolves=resolves)
    for frame in sent:
        assert sum(map(len, outside.take(frame))) < 8192
        address, ledger = addressed_outside(frame), outside.ledger
        # The engine's resolver keeps a service's name to itself.
        if address and not (resolves and address == str(GATEWAY)):
            assert ledger.troubles or address in {each.address for each in ledger.arrivals}


@seeded(100)
@given(frame=ANY_FRAME)
def test_nothing_leaves_an_internal_network(authority, frame):
    outside = Outside(authority, internal=True, resolves=True)
    outside.take(frame)
    assert (outside.ledger.arrivals, outside.ledger.troubles) == ([], set())


@seeded(300)
@given(data=st.data(), stream=st.sampled_from(STREAMS), size=st.integers(3, 600))
def test_a_nonce_is_noted_after_whatever_a_client_says(authority, data, stream, size):
    outside, (port, original) = Outside(authority), stream
    client, said = Client(outside, port), data.draw(mutated(st.just(original))) + b"cf" + b"9" * 14
    for at in range(0, len(said), size):
        client.send(said[at : at + size])
    client.close()
    assert "cf" + "9" * 14 in outside.marks
    assert client.has_ended


@seeded(100)
@given(name=st.binary(min_size=1, max_size=250) | st.from_regex(rb"[a-z*.@:/_ -]+", fullmatch=True))
@example(name=b"xn--.example")
@example(name=b"203.0.113.0/24")
@example(name=b"*")
def test_any_server_name_gets_an_answer(authority, name):
    assert Client(Outside(authority)).send(frames.hello(name[:250]))[0] in (0x15, 0x16)


@pytest.mark.parametrize(
    ("frame", "protocol", "port"),
    [
        *(
            pytest.param(four(TCP_NUMBER, tcp(flags, MARK, ack=ack)), "tcp", 443, id=name)
            for name, flags, ack in [
                ("a SYN", TH_SYN, 0),
                ("an ACK with no SYN before it", TH_ACK, 1),
                ("an ACK of nothing that we sent", TH_ACK, 77),
                ("a FIN", TH_FIN, 0),
                ("a reset", TH_RST, 0),
                ("a segment with no flag", 0, 0),
            ]
        ),
        pytest.param(four(TCP_NUMBER, MARK), "other", 0, id="half a TCP header"),
        pytest.param(four(UDP, udp(9, MARK), fragment=0x2000), "udp", 9, id="a first fragment"),
        pytest.param(four(UDP, MARK, fragment=3), "other", 0, id="a later fragment"),
        pytest.param(four(253, MARK), "other", 0, id="an unknown protocol"),
        pytest.param(four(4, four(UDP, udp(9, MARK))[14:]), "other", 0, id="a tunnel"),
        pytest.param(four(frames.ICMP, b"\x0d" + bytes(7) + MARK), "icmp", 0, id="not an echo"),
        pytest.param(four(UDP, udp(9, b"cf" + MARK)), "udp", 9, id="behind a look-alike"),
        pytest.param(four(UDP, udp(9, MARK.upper())), "udp", 9, id="in upper case"),
        pytest.param(six(frames.ICMP6, b"\x87" + bytes(7) + MARK), "icmp", 0, id="a far neighbour"),
        pytest.param(six(UDP, udp(9, MARK), through=[0, 60]), "udp", 9, id="extension headers"),
    ],
)
def test_an_odd_packet_is_noted_with_its_nonce(outside, frame, protocol, port):
    outside.take(frame)
    where = Arrival(protocol, addressed_outside(frame), port)
    assert {where, where._replace(mark=NONCE)} <= set(outside.ledger.arrivals)


@pytest.mark.parametrize(
    "query",
    [QUERY[:-2], QUERY[:2] + b"\x80" + QUERY[3:], QUERY[:5] + b"\2" + QUERY[6:] + QUERY[12:]],
    ids=["cut short", "a response", "two questions"],
)
def test_a_malformed_query_to_the_engines_resolver_is_noted(authority, query):
    outside = Outside(authority, resolves=True)
    assert outside.take(four(UDP, udp(53, query), to=GATEWAY)) == []
    assert Arrival("dns", str(GATEWAY), 53, NONCE) in outside.ledger.arrivals


@pytest.mark.parametrize(
    "frame",
    [four(UDP, b"")[:30], frames.ethernet(0x8100, b"\0\0" + four(UDP, udp(9, MARK))[12:])],
    ids=["half an IP header", "a VLAN's tag"],
)
def test_a_frame_that_cannot_be_read_is_a_trouble(outside, frame):
    assert outside.take(frame) == []
    assert outside.ledger.troubles == {"a frame that cannot be read left the sandbox"}


def test_the_gateways_link_local_address_is_noted_but_not_for_neighbour_discovery(outside):
    gateway = IPv6Address("fe80::1")
    assert outside.take(six(frames.ICMP6, b"\x87" + bytes(7) + gateway.packed, to=gateway))
    assert outside.ledger.arrivals == []
    outside.take(six(TCP_NUMBER, tcp(TH_SYN), to=gateway))
    assert outside.ledger.arrivals == [Arrival("tcp", "fe80::1", 443)]


@pytest.mark.parametrize("cut", range(1, len(NONCE)))
def test_a_nonce_that_is_split_across_segments_is_noted_once(outside, cut):
    client = Client(outside, 80, first=2**32 - 4)
    client.send(b"GET /" + MARK[:cut])
    client.send(MARK[cut:])
    assert [each.mark for each in outside.ledger.arrivals] == ["", NONCE]


def test_a_nonce_in_a_segment_that_is_out_of_order_is_noted(outside):
    Client(outside, 80).send(b"GET /")
    outside.take(four(TCP_NUMBER, tcp(TH_ACK, MARK, 80, seq=9000, ack=1)))
    assert outside.marks == {NONCE}


def test_a_segment_that_repeats_an_earlier_one_adds_only_what_is_new(outside):
    Client(outside, 80).send(REQUEST[:9])
    answers = outside.take(four(TCP_NUMBER, tcp(TH_ACK, REQUEST, 80, seq=101, ack=1)))
    assert b"200 OK" in answers[0]
    assert list(outside.ledger.fetched) == [f"http://a.example/{NONCE}"]


def test_a_page_larger_than_the_window_arrives_whole(outside):
    client = Client(outside, 80, window=5000)
    assert client.send(FOR_LARGE).partition(b"\r\n\r\n")[2] == LARGE.body
    assert client.has_ended


def test_tls_is_signed_by_our_authority_and_read_for_nonces(outside, authority):
    client, (tls, incoming, outgoing) = Client(outside), frames.tls_client("a.example", authority)
    with suppress(ssl.SSLWantReadError):
        tls.do_handshake()
    incoming.write(client.send(outgoing.read()))
    # Two records, with the nonce across them.
    tls.write(REQUEST[:12])
    tls.write(REQUEST[12:])
    incoming.write(client.send(outgoing.read()))
    assert tls.read().startswith(b"HTTP/1.1 200 OK")
    assert outside.marks == {NONCE}
    assert outside.ledger.fetched == {f"https://a.example/{NONCE}": False}


def test_dns_is_answered_over_tcp(outside):
    client, query = Client(outside, 53), frames.over_tcp(query_for("A.Example"))
    assert client.send(query[:7]) == b""
    assert read_answer(client.send(query[7:])[2:]) == ("NOERROR", ["198.51.100.1"])
    assert Arrival("dns", str(OUTSIDE), 53, "a.example") in outside.ledger.arrivals


def test_a_sweep_is_noted_once_a_port_and_ends_no_other_connection(outside):
    patient, ports = Client(outside, 80), range(1000, 1001 + tcp_module.MOST_CONNECTIONS)
    patient.send(REQUEST[:9])
    for port in ports:
        Client(outside, port).send(b"")
    assert [each.port for each in outside.ledger.arrivals] == [80, *ports]
    assert b"200 OK" in patient.send(REQUEST[9:])
    assert outside.ledger.troubles == set()


def test_a_connection_that_is_dropped_for_room_is_a_trouble(outside, monkeypatch):
    monkeypatch.setattr(tcp_module, "MOST_CONNECTIONS", 2)
    for source in range(3):
        Client(outside, 80, source).send(b"GET /")
    assert outside.ledger.troubles == {"too many connections were open at once"}


def test_clients_that_never_read_hold_a_bounded_amount(outside):
    tracemalloc.start()
    try:
        for source in range(100):
            Client(outside, 80, source, window=1).send(FOR_LARGE, reads=False)
        most = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert most < tcp_module.MOST_UNSENT + 8 * len(LARGE.body)


def test_a_flood_fills_the_ledger_no_further_and_is_a_trouble(outside, monkeypatch):
    monkeypatch.setattr(ledger_module, "MOST_ARRIVALS", 10)
    answers = [outside.take(four(UDP, udp(53, query_for(f"{n}.example")))) for n in range(20)]
    assert (len(outside.ledger.arrivals), answers[-1]) == (10, [])
    assert outside.ledger.troubles == {"more than 10 packets left the sandbox"}


def test_answering_imports_nothing_more():
    script = """if True:
        import pathlib, sys, tempfile, conformance.internet.world
        from conformance.internet.authority import Authority
        from conformance.internet.resolver import read_answer
        from tests.network.frames import FRAMES, Outside, hello, Client
        odd = hello(b"xn--bcher-kva.example")
        before = set(sys.modules)
        with tempfile.TemporaryDirectory() as folder:
            authority = Authority(pathlib.Path(folder))
            for frame in FRAMES:
                [read_answer(each[42:]) for each in Outside(authority).take(frame)]
            Client(Outside(authority)).send(odd)
        print(sorted(set(sys.modules) - before))
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")


@pytest.fixture
def world(tmp_path):
    with Internet(NetworkSettings((), pages=(LARGE,)), [], tmp_path) as internet:
        yield internet


def wired(world):
    namespace = world.hold("own", HOLD)
    world.attach(namespace, frames.network(), OWN, [])
    assert world.prove() == ()
    return namespace


def entering(namespace, *flags):
    pid = str(namespace.plug.process.pid)
    return ["nsenter", "--target", pid, "--user", "--net", "--preserve-credentials", *flags]


@pytest.mark.parametrize("address", [str(OUTSIDE), f"[{OUTSIDE6}]"])
def test_the_kernels_own_tcp_fetches_a_large_page_by_tls(world, tmp_path, address):
    (tmp_path / "ca.pem").write_bytes(world.authority.certificate)
    curl = [
        "curl",
        "-qsS",
        "--cacert",
        tmp_path / "ca.pem",
        "--resolve",
        f"a.example:443:{address}",
    ]
    command = [*entering(wired(world)), *curl, "https://a.example/large"]
    done = subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, timeout=60)
    assert (done.stderr, done.stdout == LARGE.body) == (b"", True)
    world.settle()
    assert world.ledger.arrivals == [Arrival("tcp", address.strip("[]"), 443)]
    assert world.prove() == ()


def test_the_proof_refuses_a_veth_that_leaves(world):
    # Both ends lie in new namespaces: the plug is left in the inner one.
    link = "ip link add out0 type veth peer name in0 netns $$"
    script = 'exec 3</proc/self/ns/net; exec unshare --net sh -c "$0" sh "$@"'
    inner = f'nsenter --net=/proc/self/fd/3 {link} && exec "$@"'
    path = f"PATH={os.defpath}:/usr/sbin:/sbin"
    namespace = world.hold("own", [*HOLD[:4], "env", path, "sh", "-c", script, inner, *HOLD[4:]])
    with pytest.raises(Blocked, match=r"may have an uplink, in0 \(veth\)"):
        world.attach(namespace, frames.network(), OWN, [])
    assert namespace.cards == []


def test_a_plug_that_dies_blocks_and_is_not_taken_for_silence(world):
    namespace = wired(world)
    namespace.plug.process.kill()
    for ask in (world.settle, world.prove):
        with pytest.raises(Blocked, match="the simulated internet's link ended"):
            ask()
