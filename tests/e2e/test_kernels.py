"""Debian's kernels, in QEMU. Only there may a test record the whole machine or make a cgroup."""
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guest import KERNELS, run_in_guest
from harness import Dwell, overlap, seconds_in, total, truths, workload

pytestmark = pytest.mark.guest

PROGRAMS = ("mixed", "parked", "crowd", "objects", "faulters")
SCRIPT = """
DWELL_BPF_HOOK=kprobe dwell record -o command.rec -- mixed 3 5000 >command.out
DWELL_BPF_HOOK=sys_exit dwell record -o sys_exit.rec -- mixed 1 5000
DWELL_BPF_HOOK=sched_exit_tp dwell record --engine bpf true 2>sched_exit_tp.err || true

mount -t tmpfs none /sys/kernel/btf
dwell record -o no_btf.rec -- crowd 0.5 1 2>no_btf.err
dwell record --engine bpf true 2>insisted.err || true
umount /sys/kernel/btf

group=/sys/fs/cgroup/service
mkdir -p $group/inner
parked 8 >parked.out &
until [ -s parked.out ]; do sleep 0.1; done
echo $! >$group/inner/cgroup.procs
sleep 600 &
dwell record -o all.rec --all -- crowd 1 2
dwell record -o cgroup.rec --cgroup service -- sh -c "echo \\$\\$ >$group/cgroup.procs; crowd 1 2"

cp /proc/sys/kernel/perf_event_paranoid .
echo '(mixed 120 50000 & echo $! >pids; crowd 120 1 & echo $! >>pids) | cat' >orphans
has() { dwell export --format folded $1.rec 2>&1 | grep -q ";$2;"; }
record_until_seen() { # a busy host can keep the poller from its CPU for seconds
    su nobody -c "dwell record -o $1.rec --ptrace always -- sh orphans" 2>$1.err &
    until has $1 grind && has $1 fetch_reply || ! kill -0 $!; do sleep 1; done
    kill $(cat pids)
    wait $!
}
record_until_seen user
echo 1 >/proc/sys/kernel/yama/ptrace_scope
record_until_seen yama
su nobody -c 'sleep 600 & sleep 0.5; dwell record -o stranger.rec -p $! -d 0.5; true'

dwell record -o objects.rec -- objects >objects.out
rm door gate queue
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/capped
echo 20000 100000 >/sys/fs/cgroup/capped/cpu.max
dwell record -o capped.rec -- sh -c 'echo $$ >/sys/fs/cgroup/capped/cgroup.procs; exec crowd 2 1'

events=page-faults,context-switches
dwell record -o counts.rec --engine bpf -e $events --sample-on page-faults -- faulters >counts.out
su nobody -c "dwell record -o user_counts.rec -e $events -- faulters 1 1 >user_counts.out"

id=$(echo container | sha256sum | cut -c1-64)
mkdir -p $group/../machine.slice/libpod-$id.scope $group/../machine.slice/libpod-conmon-$id.scope
sh -c "echo \\$\\$ >$group/../machine.slice/libpod-$id.scope/cgroup.procs
       exec unshare -fpm parked 4" >contained.out &
until [ -s contained.out ]; do sleep 0.1; done
dwell record -o container.rec --container $(echo $id | cut -c1-12) -d 0.5
"""
ON_FIRST_KERNEL = "dwell record -o free.rec -- crowd 0.3 1"


def boot(kernel, folder):
    script = SCRIPT + ON_FIRST_KERNEL * (kernel == KERNELS[0])
    run_in_guest(kernel, folder, script, map(workload, PROGRAMS))
    return Dwell(folder)


@pytest.fixture(scope="module")
def guests(tmp_path_factory):
    """They all run at once."""
    with ThreadPoolExecutor(len(KERNELS) or 1) as pool:
        return {kernel: pool.submit(boot, kernel, tmp_path_factory.mktemp("guest"))
                for kernel in KERNELS}


@pytest.fixture(params=KERNELS or [None], ids=lambda path: path and path.name)
def guest(request, guests):
    if not request.param:
        pytest.skip("no kernels: `make test-kernels` fetches them")
    return guests[request.param].result()


def said(guest, name):
    return " ".join((guest.folder / f"{name}.err").read_text().split())


def test_the_kprobe_hook(guest):
    truth = truths((guest.folder / "command.out").read_text())
    assert overlap(guest.folded("command.rec"), truth) >= 0.97


def test_the_system_call_hook(guest):
    rows = guest.folded("--kind", "sleep", "--thread", "mixed", "sys_exit.rec")
    assert seconds_in(rows, "nap") == pytest.approx(sum(row[2] for row in rows))
    assert seconds_in(rows, "hrtimer_nanosleep_[k]") > 0


def test_the_tracepoint_hook_is_missed_by_name(guest):
    assert "this kernel has no sched_exit_tp hook" in said(guest, "sched_exit_tp")


@pytest.mark.root
def test_the_tracepoint_hook_on_the_host(dwell):
    """Neither guest is new enough to have it."""
    has_hook = b"btf_trace_sched_exit_tp" in Path("/sys/kernel/btf/vmlinux").read_bytes()
    result = dwell.record("--engine", "bpf", workload("mixed"), 1, 5000,
                          prefix=("env", "DWELL_BPF_HOOK=sched_exit_tp"),
                          status=0 if has_hook else 125)
    if has_hook:
        assert overlap(dwell.folded(), truths(result.stdout)) >= 0.9
    else:
        assert "no sched_exit_tp hook" in result.stderr


def test_the_best_hook_is_taken_unasked(guest):
    def is_last_resort(name):
        return any("no hook at the end of a switch" in note for note in guest.report(name)["notes"])
    assert is_last_resort("sys_exit.rec") and not is_last_resort("objects.rec")


def test_a_kernel_without_btf_gets_the_perf_engine(guest):
    assert guest.report("no_btf.rec")["engine"] == "perf"
    assert seconds_in(guest.folded("no_btf.rec"), "grind") > 0
    assert "The perf engine" in said(guest, "no_btf") and "dwell doctor" in said(guest, "no_btf")
    assert "no BTF" in said(guest, "insisted")


def test_the_whole_machine(guest):
    names = {thread["name"] for thread in guest.report("all.rec")["threads"]}
    assert {"init", "kthreadd", "parked", "sleep", "grinder"} <= names
    rows = guest.folded("all.rec")
    assert seconds_in(rows, "[kernel]", "kthreadd") > 1 and seconds_in(rows, "grind") > 1.9


def test_a_cgroup(guest):
    report = guest.report("cgroup.rec")
    assert {thread["name"] for thread in report["threads"]} - {"sh"} == {"parked", "crowd",
                                                                         "grinder"}
    assert total(report, "wall_s", "grinder") >= 2
    assert seconds_in(guest.folded("cgroup.rec"), "await_job") >= 2


def test_a_container(guest):
    report = guest.report("container.rec")
    assert sorted(thread["name"] for thread in report["threads"]) == ["parked"] * 5 + ["unshare"]
    assert 1 in {process["ns_pid"] for process in report["processes"]}
    assert seconds_in(guest.folded("container.rec"), "await_job") > 0.3


@pytest.mark.parametrize("name", ["user", "yama"])
def test_debian_leaves_an_ordinary_user_the_proc_engine(guest, name):
    assert (guest.folder / "perf_event_paranoid").read_text() == "3\n"
    assert guest.report(f"{name}.rec")["engine"] == "proc" and "use sudo" in said(guest, name)
    rows = guest.folded(f"{name}.rec")
    assert seconds_in(rows, "fetch_reply") > 0 and seconds_in(rows, "grind") > 0


def test_yama_hides_the_stacks_of_a_process_that_is_no_descendant(guest):
    report = guest.report("stranger.rec")
    assert total(report, "blocked_s") > 0.3
    assert "no_access" in report["stacks"]["truncated_by_reason"]
    assert any("dwell doctor" in note and "blocked" in note for note in report["notes"])


def test_objects_and_wakers(guest):
    port = truths((guest.folder / "objects.out").read_text())["tcp"]
    waits = sorted(guest.report("objects.rec")["waits"], key=lambda row: -row["seconds"])
    for function, thing in {"in_poll": f"tcp 127.0.0.1:{port:.0f}", "in_fifo": "pipe /out/queue",
                            "in_epoll": f"tcp 127.0.0.1:{port:.0f}",
                            "in_unix_socket": "unix door"}.items():
        row = next(row for row in waits if function in row["stack"] and row["kind"] != "child")
        assert row["object"] == thing and "write_byte" in row["wakers"][0]["stack"]


@pytest.mark.parametrize("name", ["counts", "user_counts"])
def test_counters(guest, name):
    truth = truths((guest.folder / f"{name}.out").read_text())
    counts = {row["name"]: row["counters"] for row in guest.report(f"{name}.rec")["threads"]}
    for thread in "heavy", "light":
        assert counts[thread]["page-faults"] == pytest.approx(truth[thread], rel=0.05)
    assert counts["heavy"]["context-switches"] >= 20


def test_stacks_on_an_event(guest):
    rows = guest.folded("--event", "page-faults", "--thread", "heavy", "counts.rec")
    assert seconds_in(rows, "touch_pages") > 0.7 * sum(row[2] for row in rows)


def test_throttling_is_named(guest):
    assert "throttl" in guest.run("report", "--state", "runnable", "capped.rec").stdout


@pytest.mark.parametrize("guest", KERNELS[:1] or [None], indirect=True)
def test_a_quota_is_a_cause(guest):
    comparison = json.loads(guest.run("diff", "--json", "free.rec", "capped.rec").stdout)
    assert {"key": "cpu_quota", "before": "none", "after": "0.2 CPUs"} in comparison["environment"]
    assert [cause["key"] for cause in comparison["causes"]] == ["cpu_quota"]


def test_the_conditions_of_a_cgroup_and_of_the_machine(guest):
    group, machine = ({row["key"]: row["value"] for row in guest.report(name)["conditions"]}
                      for name in ("cgroup.rec", "all.rec"))
    assert (group["cgroup"], group["cpu_quota"]) == ("/sys/fs/cgroup/service", "none")
    assert machine["cpus"] == "2" and not {"stdin", "other_load"} & set(machine)
