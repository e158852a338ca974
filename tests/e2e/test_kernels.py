"""Debian's kernels, in QEMU. Only there may a test record the whole machine or make a cgroup."""
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from async_waits import TRANSFERS, blames_no_disk_for_the_pipe, waits_of
from guest import KERNELS, allow_time_for_a_boot, run_in_guest
from harness import Dwell, seconds_in, total, truths, workload
from served import CHECKS, Served

pytestmark = pytest.mark.guest

PROGRAMS = ("mixed", "parked", "crowd", "objects", "faulters", "uring", "coroutine", "servers",
            "queues", "starved")
SCRIPT = """
# The guest's clock keeps real time however little CPU it gets. On a crowded host, the default
# rate's interrupts can then take all of it.
record="dwell record -F 49"
has() { dwell export --format folded $1.rec 2>&1 | grep -q ";$2;"; }

DWELL_BPF_HOOK=kprobe $record -o command.rec -- mixed 1 5000 >command.out
DWELL_BPF_HOOK=sys_exit $record -o sys_exit.rec -- mixed 0.5 5000
DWELL_BPF_HOOK=sched_exit_tp dwell record --engine bpf true 2>sched_exit_tp.err || true

mount -t tmpfs none /sys/kernel/btf
crowd 9999 1 &
grinder=$!
until grep -qs grinder /proc/$grinder/task/*/comm; do sleep 0.1; done
$record -o no_btf.rec -p $grinder 2>no_btf.err &
until has no_btf grind; do kill -0 $!; sleep 1; done
kill $grinder
wait $!
dwell record --engine bpf true 2>insisted.err || true
umount /sys/kernel/btf

group=/sys/fs/cgroup/service
mkdir -p $group/inner
parked 8 >parked.out &
until [ -s parked.out ]; do sleep 0.1; done
echo $! >$group/inner/cgroup.procs
sleep 9999 &
until grep -q sleep /proc/$!/comm; do sleep 0.1; done
$record -o all.rec --all -- crowd 1 2
$record -o cgroup.rec --cgroup service -- sh -c "echo \\$\\$ >$group/cgroup.procs; crowd 1 2"

cp /proc/sys/kernel/perf_event_paranoid .
echo '(parked 1 & echo $! >pids) | cat' >orphans
record_until_seen() { # a busy host can keep the poller from its CPU for seconds
    rm -f pids
    su nobody -c "dwell record -o $1.rec -- sh orphans" 2>$1.err &
    until [ -s pids ] && has $1 await_job; do kill -0 $!; sleep 1; done
    kill $(cat pids)
    wait $!
}
record_until_seen user
echo 1 >/proc/sys/kernel/yama/ptrace_scope
record_until_seen yama
su nobody -c 'parked 1 >stranger.out &
              until [ -s stranger.out ]; do sleep 0.1; done
              dwell record -o stranger.rec -p $! -d 0.5
              kill $!' # as the last command, dwell would take the shell's place, as the parent

# On one CPU, a thread that is seen asleep has left it: no wake-up can come too early.
$record -o objects.rec -- taskset 1 objects >objects.out
rm door gate queue
$record -q -o servers.rec -- servers 20 >servers.out
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/capped
echo 20000 100000 >/sys/fs/cgroup/capped/cpu.max
$record -o capped.rec -- sh -c 'echo $$ >/sys/fs/cgroup/capped/cgroup.procs; exec crowd 2 1'

events=page-faults,context-switches
$record -o counts.rec --engine bpf -e $events --sample-on page-faults -- faulters >counts.out
su nobody -c "dwell record -o user_counts.rec -e $events -- faulters 1 1 >user_counts.out"

id=$(echo container | sha256sum | cut -c1-64)
mkdir -p $group/../machine.slice/libpod-$id.scope $group/../machine.slice/libpod-conmon-$id.scope
sh -c "echo \\$\\$ >$group/../machine.slice/libpod-$id.scope/cgroup.procs
       exec unshare -fpm parked 4" >contained.out &
until [ -s contained.out ]; do sleep 0.1; done
$record -o container.rec --container $(echo $id | cut -c1-12) -d 0.5

$record -o uring.rec --engine bpf -- uring
mount -t debugfs none /sys/kernel/debug
$record -o tracepoint.rec --engine bpf --sample-on syscalls:sys_enter_madvise/1 -- faulters 1 0

insmod /overlay.ko
mount -t tmpfs none /tmp
mkdir /tmp/lower /tmp/upper /tmp/work /tmp/merged
cp /bin/coroutine /bin/crowd /tmp/lower
mount -t overlay -o lowerdir=/tmp/lower,upperdir=/tmp/upper,workdir=/tmp/work none /tmp/merged
touch /tmp/merged/coroutine /tmp/merged/crowd
stat -c %i /tmp/merged/crowd /tmp/upper/crowd >inodes
$record -o overlay_command.rec -- /tmp/merged/crowd 0.1 1
/tmp/merged/coroutine >coroutine.out &
until grep -q ') S ' /proc/$!/stat && [ -s coroutine.out ]; do sleep 0.1; done
$record -o overlay_attached.rec -p $! -d 0.1
"""
# It comes last, as it leaves the kernel's memory settings changed.
SHORTAGES = """
until [ -b /dev/nvme0n1 ] && [ -b /dev/nvme1n1 ]; do sleep 0.1; done
mkswap /dev/nvme0n1
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/starved
mkfifo /tmp/go /tmp/done
(cd /sys/fs/cgroup/starved; exec starved /dev/nvme0n1 /dev/nvme1n1) </tmp/go >/tmp/done &
starved=$!
exec 3>/tmp/go 4</tmp/done
queues /dev/nvme1n1 3>&- &
queues=$!
$record -q -o shortages.rec -p $starved,$queues 3>&- &
look() { dwell export --format folded "$@" shortages.rec >/tmp/rows 2>&1 || true; }
shows() { for pattern; do grep -q "$pattern" /tmp/rows || return; done; }
until look --object /dev/nvme1n1; shows in_ring_read in_ring_fsync in_aio_write
do kill -0 $!; sleep 1; done
kill $queues
until echo >&3; read -r line <&4; sleep 1
      look --kind memory; shows over_the_limit.*over_high swap_in.*do_swap dirty_pages.*balance &&
      look --object mmap_lock && shows behind_a_mapper &&
      look --state running && shows 'direct reclaim]' 'compaction]'
do kill -0 $! $starved; done
exec 3>&-
wait $!
"""
ON_FIRST_KERNEL = "$record -o free.rec -- crowd 0.3 1"


def boot(kernel, folder):
    script = SCRIPT + ON_FIRST_KERNEL * (kernel == KERNELS[0]) + SHORTAGES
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
    allow_time_for_a_boot()
    return guests[request.param].result()


def said(guest, name):
    return " ".join((guest.folder / f"{name}.err").read_text().split())


def check_waits_of_mixed(dwell, output, *file):
    """A function cannot have been blocked for longer than it took, but for a sample's weight."""
    truth = truths(output)
    rows = dwell.folded("--state", "blocked", "--thread", "mixed", *file)
    for function in "nap", "fetch_reply", "take_lock":
        assert seconds_in(rows, function) <= truth[function] + 0.05 * truth["wall"]
    assert seconds_in(rows, "fetch_reply") > 0
    naps = dwell.folded("--kind", "sleep", "--thread", "mixed", *file)
    assert naps and all("nap" in frames and "main" in frames for _, frames, _ in naps)


def test_the_kprobe_hook(guest):
    check_waits_of_mixed(guest, (guest.folder / "command.out").read_text(), "command.rec")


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
        check_waits_of_mixed(dwell, result.stdout)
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
    assert seconds_in(rows, "[kernel]", "kthreadd") > 0 and seconds_in(rows, "grind") > 0
    assert total(guest.report("all.rec"), "wall_s", "grinder") >= 2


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
    assert seconds_in(guest.folded("container.rec"), "await_job") > 0


@pytest.mark.parametrize("name", ["user", "yama"])
def test_debian_leaves_an_ordinary_user_the_proc_engine(guest, name):
    assert (guest.folder / "perf_event_paranoid").read_text() == "3\n"
    assert guest.report(f"{name}.rec")["engine"] == "proc" and "use sudo" in said(guest, name)
    assert seconds_in(guest.folded(f"{name}.rec"), "await_job") > 0


def test_yama_hides_the_stacks_of_a_process_that_is_no_descendant(guest):
    report = guest.report("stranger.rec")
    assert total(report, "blocked_s") > 0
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


def test_requests_and_calls(guest):
    served = Served(guest.folder / "servers.rec", (guest.folder / "servers.out").read_text())
    for check in CHECKS:
        check(served)


@pytest.mark.parametrize("name", ["counts", "user_counts"])
def test_counters(guest, name):
    truth = truths((guest.folder / f"{name}.out").read_text())
    counts = {row["name"]: row["counters"] for row in guest.report(f"{name}.rec")["threads"]}
    for thread in "heavy", "light":
        assert counts[thread]["page-faults"] == pytest.approx(truth[thread], rel=0.05)
    assert counts["heavy"]["context-switches"] >= truth["heavy_switches"] / 2


def test_stacks_on_an_event(guest):
    rows = guest.folded("--event", "page-faults", "--thread", "heavy", "counts.rec")
    assert seconds_in(rows, "touch_pages") > 0.7 * sum(row[2] for row in rows)


def test_stacks_on_a_tracepoint(guest):
    report = guest.report("tracepoint.rec")
    name = report["event"]["name"]
    heavy, = (row for row in report["threads"] if row["name"] == "heavy")
    assert heavy["counters"][name] in (20, 21)  # the C library may give back the thread's stack
    assert seconds_in(guest.folded("--event", name, "tracepoint.rec"), "touch_pages") > 0


def test_a_thread_that_the_kernel_adds_is_recorded(guest):
    threads = guest.report("uring.rec")["threads"]
    assert len(threads) == 2 and threads[0]["pid"] == threads[1]["pid"]


def test_a_program_that_overlayfs_copied_up_has_names(guest):
    assert len(set((guest.folder / "inodes").read_text().split())) == 2
    assert seconds_in(guest.folded("overlay_command.rec"), "main") > 0
    assert seconds_in(guest.folded("overlay_attached.rec"), "run_coroutine") > 0


def test_io_uring_and_libaio(guest):
    report = guest.report("shortages.rec")
    for function, operation in TRANSFERS.items():
        assert ("disk", "/dev/nvme1n1", operation) in waits_of(report, function)
    assert blames_no_disk_for_the_pipe(report, "/dev/nvme1n1")


def test_shortages_of_memory(guest):
    report = guest.report("shortages.rec")
    for function, cause in {"over_the_limit": "cgroup memory limit", "swap_in": "swap-in",
                            "dirty_pages": "dirty-page throttling"}.items():
        assert ("memory", cause, None) in waits_of(report, function)
    assert ("lock", "mmap_lock", None) in waits_of(report, "behind_a_mapper")
    rows = guest.folded("--state", "running", "shortages.rec")
    assert seconds_in(rows, "[direct reclaim]") > 0 and seconds_in(rows, "[compaction]") > 0


def test_throttling_is_named(guest):
    assert "throttl" in guest.run("report", "--state", "runnable", "capped.rec").stdout


@pytest.mark.parametrize("guest", KERNELS[:1] or [None], indirect=True)
def test_a_quota_is_a_cause(guest):
    comparison = json.loads(guest.run("diff", "--json", "free.rec", "capped.rec").stdout)
    assert {"key": "cpu_quota", "before": "none", "after": "0.2 CPUs"} in comparison["environment"]
    assert "cpu_quota" in [cause["key"] for cause in comparison["causes"]]


def test_the_conditions_of_a_cgroup_and_of_the_machine(guest):
    group, machine = ({row["key"]: row["value"] for row in guest.report(name)["conditions"]}
                      for name in ("cgroup.rec", "all.rec"))
    assert (group["cgroup"], group["cpu_quota"]) == ("/sys/fs/cgroup/service", "none")
    assert machine["cpus"] == "2" and not {"stdin", "other_load"} & set(machine)
