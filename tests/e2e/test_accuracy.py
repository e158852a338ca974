"""The profile against what the same run measured of itself."""
import sqlite3

import pytest

from harness import ROOT, STATES, overlap, seconds_in, steal_seconds, total, truths, workload

pytestmark = pytest.mark.alone


def median_reaches(measure, target):
    """Sampling is random, so the figure is the median of three runs. Two that agree settle it."""
    values = sorted(measure() for _ in range(2))
    if values[0] < target <= values[1]:
        values = sorted([*values, measure()])
    assert values[-2] >= target, values


def overlap_of(dwell, program, *args):
    output = dwell.record("--", dwell.adopt(program), *args).stdout
    # perf cannot see where a thread was preempted, so other load on the machine is allowed for.
    report = dwell.report("--thread", "mixed")
    crowding = total(report, "runnable_s") / total(report, "wall_s") - 0.01
    allowance = max(crowding, 0) if report["engine"] == "perf" else 0
    return overlap(dwell.folded(), truths(output)) + allowance


@pytest.mark.slow
def test_time_lands_on_the_right_function(each_engine):
    seconds, target = {"bpf": (5, 0.98), "perf": (8, 0.95), "proc": (8, 0.9)}[each_engine.engine[1]]
    each_engine.engine += ("--ptrace", "always")
    median_reaches(lambda: overlap_of(each_engine, workload("mixed"), seconds), target)


@pytest.mark.root
@pytest.mark.slow
def test_also_when_waits_are_very_short(dwell):
    median_reaches(lambda: overlap_of(dwell, workload("mixed"), 5, 20), 0.97)


@pytest.mark.slow
@pytest.mark.parametrize("each_poller", ["perf"], indirect=True)
def test_also_without_root_when_frames_need_rbp(each_poller, spawn, tmp_path):
    assert spawn("gcc", "-O0", "-g", "-pthread", "-o", "mixed",
                 ROOT / "tests/workloads/mixed.c").wait() == 0
    median_reaches(lambda: overlap_of(each_poller, tmp_path / "mixed", 8), 0.95)


@pytest.mark.slow
def test_sampling_does_not_lock_onto_a_periodic_program(each_engine):
    each_engine.engine += ("--ptrace", "always")

    def measure():
        truth = truths(each_engine.record(each_engine.adopt(workload("periodic")), 4, 499).stdout)
        rows = each_engine.folded()
        return sum(min(seconds_in(rows, name), truth[name]) for name in truth) / sum(truth.values())
    median_reaches(measure, {"bpf": 0.98, "perf": 0.95, "proc": 0.9}[each_engine.engine[1]])


def test_running_and_runnable_agree_with_the_kernel(each_engine):
    steal = steal_seconds()
    truth = truths(each_engine.record("--", each_engine.adopt(workload("crowd")), 3).stdout)
    steal = steal_seconds() - steal
    report = each_engine.report()
    for state in ("running", "runnable"):
        measured = total(report, f"{state}_s", "grinder")
        assert abs(measured - truth[state]) <= 0.02 * truth[state] + steal, (state, truth, steal)


def test_states_add_up_to_lifetimes_and_stacks_to_states(each_engine):
    dwell = each_engine
    truth = truths(dwell.record("--", dwell.adopt(workload("mixed")), 1.5, 100).stdout)
    report = dwell.report()
    assert {row["name"] for row in report["threads"]} == {"mixed", "server", "producer",
                                                          "bookkeeper"}
    processes = {process["pid"]: process for process in report["processes"]}
    for thread in report["threads"]:
        assert sum(thread[f"{state}_s"] for state in STATES) == pytest.approx(thread["wall_s"])
        assert truth["wall"] * 0.9 < thread["wall_s"] <= report["duration_s"]
        if thread["name"] == "server":
            process = processes[thread["pid"]]
            assert thread["wall_s"] == pytest.approx(process["end_s"] - process["start_s"])
    for state in STATES:
        in_stacks = sum(seconds for _, _, seconds in dwell.folded("--state", state))
        assert in_stacks == pytest.approx(total(report, f"{state}_s"), abs=0.002)


@pytest.mark.root
def test_every_switch_is_counted(dwell):
    truth = truths(dwell.record("--", workload("pingpong"), 0.5).stdout)
    report = dwell.report()
    assert truth["trips"] <= total(report, "switches", "echo") <= 2 * truth["trips"] + 1000
    assert report["lost_samples"] == 0


@pytest.mark.root
def test_kernel_and_user_stacks_join_up(dwell):
    dwell.record("--", workload("mixed"), 0.5)
    _, frames, _ = max(dwell.folded("--function", "nap"), key=lambda row: row[2])
    user = [frame for frame in frames if not frame.endswith("_[k]")]
    assert frames[:len(user)] == user
    assert user[0] == "_start" and user.index("main") + 1 == user.index("nap")
    assert "do_nanosleep_[k]" in frames and not any("bpf" in frame for frame in frames)


@pytest.mark.root
def test_frequency_sets_the_number_of_samples(dwell):
    def samples(hertz):
        dwell.record("-F", hertz, "--", workload("periodic"), 1)
        dwell.run("export", "--format", "sqlite", "--state", "running", "-o", f"{hertz}.db")
        database = sqlite3.connect(dwell.folder / f"{hertz}.db")
        return database.execute("SELECT count(*) FROM samples").fetchone()[0]
    assert samples(5000) > 20 * samples(50) > 0


@pytest.mark.root
def test_stacks_at_system_call_exit_where_there_is_no_better_hook(dwell):
    result = dwell.record("--", workload("mixed"), 2, prefix=("env", "DWELL_BPF_HOOK=sys_exit"))
    assert "no hook at the end of a switch" in " ".join(result.stderr.split())
    rows, truth = dwell.folded("--state", "blocked"), truths(result.stdout)
    blocked = total(dwell.report(), "blocked_s", "mixed")
    assert seconds_in(rows, "main", "mixed") > 0.97 * blocked
    assert 0 < seconds_in(rows, "nap") <= truth["nap"] * 1.05
