"""dwell why."""
import json
import re

import pytest

from harness import Dwell, workload
from plays import CHAIN, POLLED

# slow.o needs slow.c, and app needs slow.o and b.o, which is done long before.
BUILD = """
process 10 /bin/make -j2
thread 10 make
run 1ms main;start_job
wait 310ms main;reap;wait4 on=child by=11:exit
run 3ms main;start_job
wait 298ms main;reap;wait4 on=child by=12:exit
run 1ms main;reap
wait 610ms main;reap;wait4 on=child by=13:exit
run 1ms main;start_job
wait 110ms main;reap;wait4 on=child by=14:exit
run 1ms main;reap
""" + "".join(f"""
process {pid} /bin/cc {target} parent=10
thread {pid} cc at={start}ms by=10
run {length}ms main;compile cpu={pid - 10}
""" for pid, target, start, length in [
    (11, "slow.c", 1, 310), (12, "b.o", 312, 300),
    (13, "slow.o", 313, 910), (14, "app", 1224, 110)])

# The thread that tells the shell of the exit is the last to die, and had no part in the work.
LATE_DEATH = """
process 10 /bin/sh
thread 10 sh
run 1ms main;fork
wait 502ms main;wait4 on=child by=21:do_exit_[k]
run 1ms main
process 20 /bin/job parent=10
thread 20 job at=1ms by=10
run 1ms main;pthread_create
wait 499ms main;seek_record;nanosleep on=sleep by=timer
run 1ms main;exit
thread 21 idle at=2ms by=20
run 1ms idle cpu=1
wait 499ms idle;pause on=sleep by=20:main;exit
run 1ms do_exit_[k] cpu=1
"""


def exactly(seconds):
    return pytest.approx(seconds, abs=1e-6)


def why(dwell, *args):
    answer = json.loads(dwell.run("why", "--json", *args).stdout)
    parts = sum(part["seconds"] for part in answer["path"])
    assert parts + answer["filtered_out_s"] == exactly(answer["wall_s"])
    return answer


def on_path(answer, function):
    return sum(part["seconds"] for part in answer["path"] if function in part["stack"])


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("chain"))
    dwell.play(CHAIN)
    return dwell


def test_the_path_crosses_threads_and_processes_and_passes_bystanders_by(chain):
    answer = why(chain)
    assert (answer["wall_s"], answer["untraced_s"], answer["predicted_wall_s"]) == (2, 0, None)
    assert [on_path(answer, name) for name in ("seek_record", "encode")] == exactly([1.2, 0.6])
    assert {part["thread"] for part in answer["path"]} == {"chain", "frontend", "backend"}
    assert [(link["depth"], link["thread"]) for link in answer["chain"]] == [
        (0, "chain"), (1, "frontend"), (2, "backend")]
    [sleep] = [part for part in answer["path"] if part["kind"] == "sleep"]
    assert (sleep["function"], sleep["waker"]["type"]) == ("seek_record", "timer")


def test_filters_choose_the_start_the_range_and_the_parts(chain):
    answer = why(chain, "--thread", "frontend", "--from", 0.5, "--to", 1, "--kind", "sleep")
    assert (answer["thread"], answer["from_s"], answer["wall_s"]) == ("frontend", 0.5, 0.5)
    assert [(part["thread"], part["kind"], part["seconds"]) for part in answer["path"]] == [
        ("backend", "sleep", exactly(0.3))]
    assert "no such thread" in chain.run("why", "--thread", "nobody", status=1).stderr


def test_a_function_that_waits_selects_what_it_waited_for(dwell):
    dwell.play(LATE_DEATH)
    assert on_path(why(dwell, "--function", "wait4"), "seek_record") == exactly(0.499)


def test_the_text_names_functions_and_who_waited(chain):
    text = chain.run("why").stdout
    for words in ("seek_record", "chain.c:25", "WHO WAITED FOR WHOM"):
        assert words in text
    assert max(map(len, text.splitlines())) <= 80


def test_a_parallel_build_shows_its_slowest_chain(dwell):
    dwell.play(BUILD)
    assert [(link["label"], link["seconds"]) for link in why(dwell)["chain"][1:]] == [
        ("cc slow.c", exactly(0.31)), ("cc slow.o", exactly(0.91)), ("cc app", exactly(0.11))]


def test_a_process_is_followed_by_its_main_thread_whichever_dies_last(dwell):
    dwell.play(LATE_DEATH)
    assert on_path(why(dwell), "seek_record") == exactly(0.499)


def test_without_a_timeline_it_gives_direct_wakers(dwell):
    dwell.play("recording timeline=off" + CHAIN)
    answer = why(dwell)
    assert answer["untraced_s"] == answer["wall_s"] == 2
    longest = answer["path"][0]
    assert (longest["function"], longest["waker"]["thread"], longest["seconds"]) == (
        "call", "frontend", exactly(1.96))
    text = " ".join(dwell.run("why").stdout.split())
    assert "not a critical path" in text and "--timeline=off" in text


def test_without_root_it_keeps_to_one_thread(dwell):
    dwell.play(POLLED + CHAIN)
    assert {part["thread"] for part in why(dwell)["path"]} == {"chain"}


@pytest.mark.root
def test_the_path_of_a_real_run_adds_up_and_reaches_the_other_process(dwell):
    dwell.record("--timeline=full", "--", workload("chain"), 30)
    answer = why(dwell)
    assert answer["thread"] == "chain"
    assert {"frontend", "backend"} <= {link["thread"] for link in answer["chain"]}


def test_short_processes_are_grouped_by_command(dwell):
    dwell.play("""
        process 10 /bin/sh start.sh
        thread 10 sh
    """ + "".join(f"""
        run 1ms main;fork
        wait 5ms main;wait4 on=child by={pid}:exit
    """ for pid in range(100, 400)) + "run 1ms main" + "".join(f"""
        process {pid} /bin/sed s/{pid}// parent=10
        thread {pid} sed at={6 * (pid - 100) + 1}ms by=10
        run 5ms main;edit
    """ for pid in range(100, 400)))
    chain = dwell.run("why").stdout
    assert re.search(r"83% +1.50 s +1.50 s +-? +300 x sed", chain) and "Shorter" not in chain
    assert dwell.run("why", "--limit", 0).stdout.count("sed s/") == 300
    assert "300 x sed" in dwell.run("report", "--by", "command").stdout
    assert [(row["command"], row["processes"], round(row["wall_s"], 3))
            for row in dwell.report()["commands"]] == [("sh", 1, 1.801), ("sed", 300, 1.5)]
