"""What the kernel's side of a wait says: paths, restarts, 32-bit calls, queues, memory, locks."""
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from async_waits import blames_no_disk_for_the_pipe, shows_every_transfer, waits_of
from harness import BUILD, Dwell, seconds_in, tasks_of, wait_until, wait_until_asleep, workload
from live import record_until

SLEEP = "schedule_[k];__schedule_[k]"
FAULT = "asm_exc_page_fault_[k];do_user_addr_fault_[k]"
SCRIPT = f"""
process 10 /bin/shop
thread 10 shop
run 60ms main;add_up
run 7ms main;add_up;asm_common_interrupt_[k];irq_exit_rcu_[k];handle_softirqs_[k]
run 5ms main;tell;__dev_queue_xmit_[k];do_softirq_[k];net_rx_action_[k]
run 3ms main;tell;__dev_queue_xmit_[k];do_softirq_[k];irq_exit_rcu_[k]
run 2ms main;add_up;asm_sysvec_apic_timer_interrupt_[k];schedule_[k]
run 90ms main;fill;{FAULT};handle_mm_fault_[k];try_to_free_pages_[k];shrink_node_[k]
run 4ms main;save;balance_dirty_pages_ratelimited_[k]
wait 80ms main;swapped;{FAULT};handle_mm_fault_[k];do_swap_page_[k];io_schedule_[k] on=page-fault
wait 9ms main;squeezed;do_swap_page_[k];try_to_free_mem_cgroup_pages_[k];{SLEEP} on=page-fault
wait 9ms main;huge;__alloc_pages_slowpath_[k];try_to_compact_pages_[k];{SLEEP} on=page-fault
wait 9ms main;save;balance_dirty_pages_[k];io_schedule_timeout_[k] on=disk:/log
wait 9ms main;touch;{FAULT};down_read_[k];rwsem_down_read_slowpath_[k];{SLEEP} on=page-fault:/lib
wait 9ms main;still_waiting;vm_mmap_pgoff_[k]
wait 9ms main;append;ext4_buffered_write_iter_[k];rwsem_down_write_slowpath_[k] on=disk:/log
wait 9ms main;unheard_of;frob_[k];mutex_lock_[k];__mutex_lock_[k];{SLEEP}
wait 9ms main;paged;{FAULT};handle_mm_fault_[k];frob_[k];__mutex_lock_[k] on=page-fault:/lib
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("shop"))
    dwell.play(SCRIPT)
    return dwell


def test_shortages_of_memory_and_kernel_locks_are_named(shop):
    expected = {
        "swapped": ("memory", "swap-in", None),
        "squeezed": ("memory", "cgroup memory limit", None),
        "huge": ("memory", "compaction", None),
        "save": ("memory", "dirty-page throttling", None),
        "touch": ("lock", "mmap_lock", None),
        "still_waiting": ("lock", "mmap_lock", None),
        "append": ("lock", "/log", "i_rwsem"),
        "unheard_of": ("lock", "kernel lock in frob", None),
        "paged": ("page-fault", "/lib", None),
    }
    report = shop.report()
    assert {name: waits_of(report, name) for name in expected} == {
        name: {wait} for name, wait in expected.items()}
    assert seconds_in(shop.folded("--kind", "memory"), "main") == pytest.approx(0.107)


def test_running_time_that_is_not_the_programs_own_is_set_apart(shop):
    rows = shop.folded("--state", "running")
    expected = {"[interrupt]": 10, "add_up": 62, "tell": 5, "[direct reclaim]": 90, "fill": 90,
                "save": 4, "main": 161}
    assert {name: round(1000 * seconds_in(rows, name)) for name in expected} == expected
    assert ("shop", ["[interrupt]", "irq_exit_rcu_[k]", "handle_softirqs_[k]"], 0.007) in rows
    assert shop.report()["threads"][0]["running_s"] == pytest.approx(0.171)
    text = " ".join(shop.run("report").stdout.split())
    assert "running [direct reclaim] shop main > fill >" in text and "for swap-in" in text


def test_paths_and_restarted_calls(each_engine, spawn):
    dwell = each_engine
    target = spawn(dwell.adopt(workload("held")), cwd=dwell.folder, **dwell.user)
    target.stdout.readline()
    wait_until_asleep(target.pid)
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: all(") T " in (task / "stat").read_text() for task in tasks_of(target.pid)),
               "it has stopped")
    target.send_signal(signal.SIGCONT)
    wait_until_asleep(target.pid)

    shelf = dwell.folder / "shelf"
    expected = {
        "fifo": ("pipe", f"pipe {shelf}/queue", "open"),
        "stat": ("other", f"{shelf}/book", "stat"),
        "rename": ("other", f"{shelf}/book", "rename"),
        "unlink": ("other", f"{shelf}/book", "unlink"),
        "exec": ("other", f"{shelf}/book", "exec"),
        "failing": ("other", f"{shelf}/[redacted]", "open"),
        "sleep": ("sleep", None, None),
        "poll": ("poll", None, None),
        "condition": ("condition", "never_signalled", None),
    }

    def has_all():
        return set(expected) <= {row["thread"] for row in dwell.report()["waits"] if row["kind"]}
    record_until(has_all, dwell, "-p", target.pid)
    waits = sorted(dwell.report()["waits"], key=lambda row: row["seconds"])
    assert expected == {row["thread"]: (row["kind"], row["object"], row["operation"])
                        for row in waits if row["thread"] in expected}

    record_until(has_all, dwell, "--args", "-p", target.pid)
    assert f"{shelf}/hunter2/x" in {row["object"] for row in dwell.report()["waits"]}


def test_a_32_bit_program(each_engine, spawn):
    dwell = each_engine
    program = dwell.folder / "i386"
    subprocess.run(["gcc", "-m32", "-O1", "-nostdlib", "-static", "-fno-pie", "-o", program,
                    Path(__file__).parent / "programs" / "i386.c"], check=True)
    target = spawn(program, stdin=subprocess.PIPE, cwd=dwell.folder, **dwell.user)
    wait_until(lambda: len(tasks_of(target.pid)) == 2, "it has forked")
    wait_until_asleep(target.pid)
    dwell.start(spawn, "-p", target.pid)
    dwell.wait_until_recording()

    def has(function, *filters):
        return seconds_in(dwell.folded(*filters), function)
    wait_until(lambda: has("rest", "--kind", "sleep") and has("listen", "--kind", "pipe"),
               "both waits are seen")
    target.stdin.close()
    if "proc" not in dwell.engine:
        wait_until(lambda: has("grind", "--state", "running"), "it is seen running")


@pytest.mark.root
def test_io_uring_and_libaio(spawn):
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:  # on a disk
        dwell, path = Dwell(folder), f"{folder}/table"
        target = spawn(workload("queues"), path)
        recorder = dwell.start(spawn, "-p", target.pid)
        dwell.wait_until_recording()
        wait_until(lambda: shows_every_transfer(dwell.report(), path), "each wait is seen")
        target.kill()
        recorder.wait()
        assert blames_no_disk_for_the_pipe(dwell.report(), path)
