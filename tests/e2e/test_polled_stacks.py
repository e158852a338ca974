"""Stacks without privileges: /proc gives no frame pointer, and perf no red zone and no code."""
from collections import Counter
from pathlib import Path

import pytest

from harness import ROOT
from known_stacks import TRUNCATED, assert_chain, build, stacks_through, whole_share_of
from live import again_and_again, record_until, shows
from real_programs import postgresql

BLOCKED = ("--state", "blocked")


def doubts(dwell, *filters):
    """Seconds by reason for truncation, without waits that ended before they were copied."""
    reasons = dwell.report(*filters)["stacks"]["truncated_by_reason"]
    return {reason: seconds for reason, seconds in reasons.items() if reason != "moved_on"}


def whole_stacks(dwell, *filters):
    """Seconds by the frames in user space."""
    stacks = Counter()
    for _, frames, seconds in dwell.folded(*filters):
        if TRUNCATED not in frames:
            stacks[tuple(name for name in frames if not name.endswith("_[k]"))] += seconds
    return stacks


@pytest.mark.parametrize("command", ["gcc -O0", "clang -O0", "gcc -O2 -fno-omit-frame-pointer"])
def test_waits_under_frame_pointers_are_whole(nobody, command):
    program = build(nobody.folder, f"{command} -pthread", ROOT / "tests/workloads/mixed.c")
    record_until(shows(nobody, "fetch_reply", "nap", "produce", filters=BLOCKED), nobody,
                 "--engine", "proc", "--", program, 600)
    assert "no_register" not in doubts(nobody, "--state", "blocked")
    rows = nobody.folded("--state", "blocked")
    for chain in (["main", "fetch_reply"], ["main", "nap"], ["start_thread", "produce"]):
        assert_chain(stacks_through(rows, chain[-1]), chain)


@pytest.mark.parametrize("command", [
    "gcc -O0", "gcc -O2", "clang -O2", "gcc -O1 -g -fno-asynchronous-unwind-tables"])
def test_a_frame_is_inferred_only_if_its_size_is_fixed(nobody, command):
    program = build(nobody.folder, f"{command} -fno-omit-frame-pointer", "frames.c")
    record_until(shows(nobody, "pushes", "switches", "allocates", "realigns", filters=BLOCKED),
                 nobody, "--engine", "proc", *again_and_again(program, 2))
    rows = nobody.folded("--state", "blocked")
    for fixed in ("pushes", "switches"):
        assert_chain(stacks_through(rows, fixed), ["main", "outer", fixed])
    for varying in ("allocates", "realigns"):
        assert [TRUNCATED, varying] in stacks_through(rows, varying)
        for frames in stacks_through(rows, varying):
            assert frames == [TRUNCATED, varying] or frames[-3:] == ["main", "outer", varying]


@pytest.mark.root
@pytest.mark.slow
def test_postgresql_waits_where_the_bpf_engine_says(dwell, nobody):
    with postgresql() as server:
        nobody.record("--engine", "proc", "-p", server.pid, "--", *server.load)
        dwell.record("-p", server.pid, "--", *server.load)
    polled, known = whole_stacks(nobody, "--state", "blocked"), whole_stacks(dwell)
    busy = {frames: seconds for frames, seconds in polled.items() if "PostgresMain" in frames}
    assert sum(doubts(nobody, "--state", "blocked").values()) < 0.05 * sum(busy.values())
    assert sum(busy[frames] for frames in busy if frames in known) > 0.8 * sum(busy.values())


def test_generated_code_keeps_its_caller_at_every_instruction(each_poller):
    program = build(each_poller.folder, "gcc -O2 -fno-omit-frame-pointer", "generated.c")
    each_poller.record("--ptrace", "always", program, 150)
    rows = [row for row in each_poller.folded("--state", "running")
            if "[generated code]" in row[1]]
    # The code of the last samples is gone before it can be read.
    assert whole_share_of(rows) > 0.5
    for _, frames, _ in rows:
        assert TRUNCATED in frames or frames[-3:-1] == ["main", "call_generated"]


@pytest.mark.parametrize("stub", ["padded", "framed"])
def test_pythons_trampolines_are_whole(each_engine, stub):
    program = build(each_engine.folder, "gcc -O2 -fno-omit-frame-pointer", "trampolines.c")
    spins = shows(each_engine, "spin", filters=("--state", "running"))
    naps = shows(each_engine, "nap", filters=BLOCKED)
    record_until(lambda: spins() and naps(), each_engine, "--ptrace", "always", "--", program, stub,
                 10**6)
    pid = each_engine.report()["processes"][0]["pid"]
    Path(f"/tmp/perf-{pid}.map").unlink()
    chain = ["main", "call", "outer", "evaluate", "call", "inner", "evaluate"]
    for state, leaf in (("running", "spin"), ("blocked", "nap")):
        rows = each_engine.folded("--state", state)
        assert_chain(stacks_through(rows, leaf), [*chain, "work", leaf])
