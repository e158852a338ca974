"""dwell on arm64, in QEMU. What it records there is read here, by this machine's dwell."""
import json
import os
import re
import subprocess

import pytest

from guest_arm64 import CROSS, run_in_guest
from harness import ROOT, Dwell, overlap, seconds_in, truths

pytestmark = [pytest.mark.guest, pytest.mark.arm64]

TESTS = ROOT / "tests"
WAYS = {"await_job": "condition", "await_byte": "pipe", "await_event": "poll",
        "await_morning": "sleep"}
SCRIPT = """
grep -qw paca /proc/cpuinfo
dwell record -o bpf.rec --engine bpf -- mixed 3 5000 >bpf.out
dwell report --json bpf.rec >bpf.json
dwell view -o bpf.html bpf.rec
DWELL_BPF_HOOK=sys_exit dwell record -o sys_exit.rec -- mixed 1 5000
dwell record -o objects.rec -- objects >objects.out
rm door gate queue
dwell record -o corners.rec -F 499 -- corners
GODEBUG=asyncpreemptoff=1 dwell record -o go.rec -- chain 30

steady='sh -c "parked 4 & crowd 2 1; kill \\$!"'
su nobody -c "dwell record -o proc.rec -- $steady"
su nobody -c "dwell record -o ptrace.rec --ptrace always -- $steady"
echo 2 >/proc/sys/kernel/perf_event_paranoid
su nobody -c "dwell record -o perf.rec -- $steady"

corners wait &
sleep 0.5
dwell stacks --json $! >frameless.json || true
kill $!

parked 8 >parked.out &
until [ -s parked.out ]; do sleep 0.1; done
dwell stacks --json $! >parked.json
dwell record -o attached.rec -p $! -d 0.5
kill $!
wait
crowd 600 1 &
sleep 0.5
dwell stacks --json $! >unstopped.json || true
dwell stacks --json --ptrace always $! >stopped.json
kill $!
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    if not (CROSS / "dwell").exists():
        pytest.skip("no arm64 build: `make test-arm64` makes it")
    folder = tmp_path_factory.mktemp("arm64")
    subprocess.run(["aarch64-linux-gnu-gcc", "-O2", "-pthread", "-mbranch-protection=standard",
                    TESTS / "workloads/corners.c", "-o", folder / "corners"], check=True)
    subprocess.run(["go", "build", "-o", folder / "chain", TESTS / "e2e/programs/chain.go"],
                   check=True, env={**os.environ, "GOARCH": "arm64", "CGO_ENABLED": "0"})
    workloads = [CROSS / "workloads" / name for name in ("mixed", "objects", "parked", "crowd")]
    run_in_guest(folder, SCRIPT, [*workloads, folder / "corners", folder / "chain"])
    return Dwell(folder)


def truth_of(guest, name):
    return truths((guest.folder / f"{name}.out").read_text())


def json_of(guest, name):
    return json.loads((guest.folder / f"{name}.json").read_text())


def test_the_bpf_engine(guest):
    assert overlap(guest.folded("bpf.rec"), truth_of(guest, "bpf")) >= 0.97


def test_both_processors_read_a_recording_alike(guest):
    here, there = guest.report("bpf.rec"), json_of(guest, "bpf")
    for key in "threads", "waits", "stacks":
        assert here[key] == there[key]
    guest.run("view", "-o", "here.html", "bpf.rec")
    pages = [(guest.folder / name).read_text() for name in ("here.html", "bpf.html")]
    assert len({re.search("<style>.*</style>", page, re.S)[0] for page in pages}) == 1


def test_kinds_objects_and_wakers(guest):
    port = truth_of(guest, "bpf")["server_port"]
    waits = guest.report("--thread", "mixed", "bpf.rec")["waits"]
    for function, kind, thing, waker in [
        ("nap", "sleep", None, "timer"),
        ("fetch_reply", "network", f"tcp 127.0.0.1:{port:.0f}", "serve"),
        ("read_pipe", "pipe", "pipe with producer", "produce"),
        ("take_lock", "lock", "ledger_lock", "hold_ledger"),
    ]:
        rows = [row for row in waits if function in row["stack"]]
        right = sum(each["seconds"] for row in rows for each in row["wakers"] or ()
                    if (row["kind"], row["object"]) == (kind, thing)
                    and waker in (each["type"], *(each["stack"] or ())))
        assert right > 0.95 * sum(row["seconds"] for row in rows), (function, rows)


@pytest.mark.parametrize("function", ["in_poll", "in_select", "in_epoll"])
def test_what_ended_a_poll(guest, function):
    row = max((row for row in guest.report("objects.rec")["waits"] if function in row["stack"]
               and row["kind"] != "child"), key=lambda row: row["seconds"])
    assert row["object"] == f"tcp 127.0.0.1:{truth_of(guest, 'objects')['tcp']:.0f}"
    assert "write_byte" in row["wakers"][0]["stack"]


def test_the_system_call_hook(guest):
    rows = guest.folded("--kind", "sleep", "--thread", "mixed", "sys_exit.rec")
    assert 0 < seconds_in(rows, "nap") == pytest.approx(sum(row[2] for row in rows))


@pytest.mark.parametrize("function, callers", [
    ("leaf", {"in_leaf"}), ("handle", {"in_handler", "on_signal_stack"}),
    ("in_vdso", {"main"}), ("in_alloca", {"main"})])
def test_signed_return_addresses_lead_to_the_root(guest, function, callers):
    stacks = [frames for _, frames, _ in guest.folded("corners.rec") if function in frames]
    assert all(frames[0] == "_start" and callers & set(frames) for frames in stacks), stacks
    assert callers <= {name for frames in stacks for name in frames}


def test_code_without_cfi_is_unwound(guest):
    rows = guest.folded("--state", "running", "corners.rec")
    in_vdso = [row for row in rows if "vdso" in row[1][-1] or "__kernel_clock" in row[1][-1]]
    assert 0 < sum(row[2] for row in in_vdso) == pytest.approx(seconds_in(in_vdso, "main"))


def test_a_new_thread_has_none_of_its_parents_frames(guest):
    report = guest.report("corners.rec")
    assert len(report["threads"]) == 201
    new = [row for row in guest.folded("corners.rec") if "ret_from_fork_[k]" in row[1]]
    assert new and not any("pthread_create" in frames for _, frames, _ in new)


def test_go(guest):
    rows = guest.folded("go.rec")
    for function in "main.spin", "main.nap":
        assert {tuple(frames[:frames.index(function)]) for _, frames, _ in rows
                if function in frames} == {
            ("runtime.goexit", "runtime.main", "main.main", "main.work"),
            ("runtime.goexit", "main.main.func1", "main.second", "main.work")}


def test_threads_that_were_already_asleep(guest):
    rows = guest.folded("attached.rec")
    for function in WAYS:
        assert seconds_in(rows, function) > 0.8


@pytest.mark.parametrize("name, engine", [("perf", "perf"), ("ptrace", "proc"), ("proc", "proc")])
def test_an_ordinary_user(guest, name, engine):
    """Under emulation there are too few polls for `mixed`, so these threads do one thing each."""
    report, rows = guest.report(f"{name}.rec"), guest.folded(f"{name}.rec")
    assert report["engine"] == engine
    for function in WAYS:
        assert seconds_in(rows, function) > 1
    stops_none = name == "proc"
    assert any("no on-CPU stacks" in note for note in report["notes"]) == stops_none
    assert (seconds_in(rows, "grind") == 0) == stops_none


def test_a_blocked_function_with_no_frame_is_marked_truncated(guest):
    """Its caller is in the link register, which /proc does not give."""
    [group] = json_of(guest, "frameless")["groups"]
    assert group["stack"][-1] == "syscall" and "main" not in group["stack"]
    assert "no_register" in group.values()


def test_stacks(guest):
    groups = json_of(guest, "parked")["groups"]
    for function, kind in WAYS.items():
        assert [group["kind"] for group in groups if function in group["stack"]] == [kind]
    assert truth_of(guest, "parked")["disturbed"] == 0


@pytest.mark.parametrize("name", ["stopped", "unstopped"])
def test_a_running_thread_gives_its_stack_to_perf(guest, name):
    stacks = [group["stack"] or () for group in json_of(guest, name)["groups"]]
    assert any("grind" in stack for stack in stacks)
