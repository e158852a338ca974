"""What a recording holds of requests and calls. served.py has the checks that the guests share."""
import socket
import ssl
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import Dwell, wait_until, workload
from served import (CALL, CHECKS, ON_INBOUND, ON_LISTENER, ON_OUTBOUND, OPEN, OUT_OF_TURN,
                    PROCESS_AWAITS, THREAD_AWAITS, UNANSWERED, Recorded, Served)

pytestmark = pytest.mark.root
SERVER = Path(__file__).parent / "programs" / "obliging.py"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("served"), engine="bpf")
    return dwell, dwell.record("-q", workload("servers"), 200).stdout


@pytest.fixture(scope="module")
def served(recorded):
    return Served(recorded[0].file, recorded[1])


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__[len("check_"):])
def test_servers(served, check):
    check(served)


def test_merging_keeps_them(recorded, served):
    dwell = recorded[0]
    dwell.record("-q", "-o", "other.rec", "true")
    dwell.run("merge", "-o", "merged.rec", "dwell.rec", "other.rec")
    merged = Recorded(dwell.folder / "merged.rec")

    def timeless(requests):
        return [one._replace(start=0, end=one.end - one.start, read=one.read - one.start)
                for one in requests]
    assert (merged.bars, timeless(merged.requests)) == (served.bars, timeless(served.requests))


class Server:
    """A running programs/obliging.py."""

    def __init__(self, spawn, *certificate):
        self.process = spawn(sys.executable, SERVER, *certificate)
        self.port = int(self.process.stdout.readline())
        self.address = f"tcp 127.0.0.1:{self.port}"

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port))


def ask(connection, order):
    connection.sendall(order.ljust(100).encode())
    assert len(connection.recv(100)) == 100


def stop(recorder):
    recorder.terminate()
    recorder.wait()


def attach(dwell, spawn, server, *options):
    recorder = dwell.start(spawn, "--engine", "bpf", "-p", server.process.pid, *options)
    dwell.wait_until_recording()
    return recorder


def test_an_attach_sees_old_connections_and_needs_no_next_request(dwell, spawn):
    server, stranger = Server(spawn), Server(spawn)
    with server.connect() as old, stranger.connect() as other, server.connect() as polling:
        ask(old, "sleep 0")
        recorder = attach(dwell, spawn, server)
        ask(other, "sleep 0")
        before = time.monotonic_ns()
        ask(old, "sleep 0.02")
        polling.sendall(b"sleep 600".ljust(100))

        def both_are_in_the_file():
            flags = {one.flags & (OPEN | UNANSWERED) for one in Recorded(dwell.file).requests}
            return flags == {0, OPEN | UNANSWERED}
        wait_until(both_are_in_the_file, "the answered and the open request are written")
        stop(recorder)
    found = Recorded(dwell.file)
    answered, unanswered = sorted(found.listed(server.address), key=lambda one: one.start)
    assert before <= answered.start <= answered.end - 20e6
    assert unanswered.flags & (OPEN | UNANSWERED) == UNANSWERED
    assert sorted((bar.address, bar.flags, bar.count) for bar in found.bars) == [
        (server.address, 0, 1), (server.address, UNANSWERED, 1)]


def test_waits_say_which_socket_and_whether_a_call_is_outstanding(dwell, spawn):
    server = Server(spawn)
    with socket.create_server(("127.0.0.1", 0)) as upstream, server.connect() as idle, \
            server.connect() as first, server.connect() as second:
        port = upstream.getsockname()[1]
        ask(idle, "sleep 0")
        recorder = attach(dwell, spawn, server)
        held = []
        for connection, way in (first, "receive"), (second, "poll"):
            connection.sendall(f"{way} {port}".ljust(100).encode())
            held.append(upstream.accept()[0])
            held[-1].recv(100)

        def awaiting():
            waits = [wait for wait in Recorded(dwell.file).waits
                     if ~wait.flags & (THREAD_AWAITS | PROCESS_AWAITS) == 0]
            return [wait.address for wait in waits if wait.flags & ON_OUTBOUND] == [
                f"tcp 127.0.0.1:{port}"] * 2
        wait_until(awaiting, "both waits for a reply are written")
        stop(recorder)
        found = Recorded(dwell.file)
        marks = {(wait.address, wait.flags & (ON_LISTENER | ON_INBOUND | THREAD_AWAITS))
                 for wait in found.waits}
        assert (f"tcp at 127.0.0.1:{server.port}", ON_LISTENER) in marks
        assert (f"tcp 127.0.0.1:{idle.getsockname()[1]}", ON_INBOUND) in marks
    assert found.count(f"tcp 127.0.0.1:{port}", CALL | UNANSWERED) == 2


def test_tls_takes_turns_until_its_keep_alive_expires(dwell, spawn):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-keyout", "key", "-out", "certificate"], cwd=dwell.folder, check=True,
                   capture_output=True)
    server = Server(spawn, "certificate", "key")
    recorder = attach(dwell, spawn, server)
    context = ssl.create_default_context(cafile=dwell.folder / "certificate")
    with context.wrap_socket(server.connect(), server_hostname="test") as connection:
        for _ in range(5):
            ask(connection, "sleep 0.011")
        last_asked = time.monotonic_ns()
        ask(connection, "expire 0.1")
        assert connection.recv(100) == b""
        connection.unwrap()
    expired = int(server.process.stdout.readline())
    stop(recorder)
    found = Recorded(dwell.file)
    listed = found.listed(server.address)
    assert found.count(server.address) in (7, 8)  # with one or two turns of the handshake
    assert found.count(server.address, OUT_OF_TURN) == 0
    assert sum(one.end - one.start >= 11e6 for one in listed) >= 5
    assert last_asked <= listed[-1].start and listed[-1].end < expired


def test_a_slow_request_is_saved_in_a_recording_of_its_own(dwell, spawn):
    server = Server(spawn)
    recorder = attach(dwell, spawn, server, "--keep", "1m", "--save-slow", "50ms")
    saved = dwell.folder / "dwell.slow-1.rec"
    with server.connect() as connection:
        ask(connection, "sleep 0.06")
        wait_until(saved.exists, "the request is saved")
        for _ in range(3):
            ask(connection, "sleep 0.06")
    stop(recorder)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600 and dwell.report(saved)["complete"]
    assert Recorded(saved).listed(server.address) == Recorded(dwell.file).listed(server.address)[:1]
    assert any(wait.flags & ON_LISTENER for wait in Recorded(saved).waits)
    assert len(Recorded(dwell.folder / "dwell.slow-2.rec").listed(server.address)) >= 1


def test_save_slow_is_refused_where_it_could_do_nothing(dwell):
    for options, reason in (("--engine", "proc"), "needs"), (("-o", "/dev/null"), "device"):
        assert reason in dwell.record("--save-slow", "1s", *options, "true", status=125).stderr
    assert "cannot take --save-slow" in dwell.run("sweep", "-o", "runs", "--save-slow", "1s", "--",
                                                  "true", status=2).stderr


def test_without_the_hooks_the_rest_is_recorded_and_says_so(dwell):
    dwell.record("-q", workload("servers"), 4, prefix=("env", "DWELL_BPF_FLOOR=no-requests"))
    found = Recorded(dwell.file)
    assert found.waits and not found.requests and not found.bars
    assert any("no requests" in note for note in dwell.report()["notes"])
