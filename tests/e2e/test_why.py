"""dwell why. Each figure is compared with what the same run measured of itself."""
import json

import pytest

from harness import Dwell, truths, workload

pytestmark = pytest.mark.alone

# Each `cc NAME SECONDS` is a stand-in for a compiler, whose length no load on the machine changes.
COMPILER = '#!/bin/sh\nexec sleep "$2"\n'
MAKEFILE = """
app: slow.o a.o b.o ; ./cc app 0.11
slow.c: ; ./cc slow.c 0.31
slow.o: slow.c ; ./cc slow.o 0.91
a.o: ; ./cc a.o 0.01
b.o: slow.c ; ./cc b.o 0.3
"""


def why(dwell, *args, **options):
    answer = json.loads(dwell.run("why", "--json", *args, **options).stdout)
    parts = sum(part["seconds"] for part in answer["path"])
    assert parts + answer["filtered_out_s"] == pytest.approx(answer["wall_s"], abs=1e-6)
    return answer


def on_path(answer, function, states=("running", "runnable", "blocked")):
    return sum(part["seconds"] for part in answer["path"]
               if function in part["stack"] and part["state"] in states)


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("chain"))
    return dwell, truths(dwell.record("--", workload("chain"), 200).stdout)


@pytest.mark.root
def test_the_path_crosses_threads_and_processes_and_passes_bystanders_by(chain):
    dwell, truth = chain
    answer = why(dwell)
    assert answer["untraced_s"] < 0.01 * answer["wall_s"] and answer["predicted_wall_s"] is None
    for function in ("seek_record", "encode"):
        assert on_path(answer, function) == pytest.approx(truth[function], rel=0.05)
    assert sum(part["seconds"] for part in answer["path"]
               if part["thread"] in ("bystander", "idle")) < 0.02 * answer["wall_s"]
    least = min(truth["encode"], truth["seek_record"]) / 2
    assert [(link["depth"], link["thread"]) for link in answer["chain"]
            if link["seconds"] > least] == [(0, "chain"), (1, "frontend"), (2, "backend")]
    sleep = next(part for part in answer["path"] if part["kind"] == "sleep")
    assert (sleep["function"], sleep["waker"]["type"]) == ("seek_record", "timer")


@pytest.mark.root
@pytest.mark.parametrize("function", ["encode", "seek_record", "bystander"])
def test_halving_gains_half_of_what_was_on_the_path(chain, function):
    dwell, truth = chain
    answer = why(dwell, "--cut", f"{function}=50")
    gain = answer["wall_s"] - answer["predicted_wall_s"]
    # How much of the waiting for a CPU would go depends on what else the machine runs.
    doubt = sum(part["seconds"] for part in answer["path"] if part["state"] == "runnable") / 2
    assert gain == pytest.approx(truth.get(function, 0) / 2, abs=0.02 * truth["wall"] + doubt)


@pytest.mark.root
def test_filters_choose_the_start_the_range_and_the_parts(chain):
    dwell, _ = chain
    answer = why(dwell, "--thread", "frontend", "--from", 0.5, "--to", 1, "--kind", "sleep")
    assert (answer["thread"], answer["from_s"], answer["wall_s"]) == ("frontend", 0.5, 0.5)
    assert {(part["thread"], part["kind"]) for part in answer["path"]} == {("backend", "sleep")}
    assert "no such thread" in dwell.run("why", "--thread", "nobody", status=1).stderr
    assert "no stack has" in dwell.run("why", "--cut", "encod=50", status=1).stderr


@pytest.mark.root
def test_the_text_names_functions_and_states_its_assumptions(chain):
    text = chain[0].run("why", "--cut", "encode=50").stdout
    for words in ("seek_record", "chain.c:", "WHO WAITED FOR WHOM", "would take", "assumes"):
        assert words in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.root
def test_a_parallel_build_shows_its_slowest_chain(dwell):
    (dwell.folder / "Makefile").write_text(MAKEFILE)
    (dwell.folder / "cc").write_text(COMPILER)
    (dwell.folder / "cc").chmod(0o755)
    dwell.record("--", "env", "-u", "MAKEFLAGS", "make", "-j2")
    jobs = {link["label"]: link["seconds"] for link in why(dwell)["chain"]
            if link["label"].startswith("sleep") and link["seconds"] > 0.1}
    assert list(jobs) == ["sleep 0.31", "sleep 0.91", "sleep 0.11"]
    assert jobs["sleep 0.91"] > 0.9


@pytest.mark.root
def test_a_process_is_followed_by_its_main_thread_whichever_dies_last(dwell):
    truth = truths(dwell.record("--", "sh", "-c", f"{workload('chain')} 50; true").stdout)
    assert on_path(why(dwell), "seek_record") == pytest.approx(truth["seek_record"], rel=0.05)


@pytest.mark.root
def test_without_a_timeline_it_gives_direct_wakers_and_no_prediction(dwell):
    dwell.record("--timeline=off", "--", workload("chain"), 30)
    answer = why(dwell, "--cut", "encode=50", status=1)
    assert answer["predicted_wall_s"] is None and answer["untraced_s"] == answer["wall_s"]
    longest = next(part for part in answer["path"] if part["state"] == "blocked")
    assert (longest["function"], longest["waker"]["thread"]) == ("call", "frontend")
    text = " ".join(dwell.run("why").stdout.split())
    assert "not a critical path" in text and "--timeline=off" in text


def test_without_root_it_says_what_it_lacks(nobody):
    nobody.record("--engine", "proc", "--", nobody.adopt(workload("chain")), 30)
    assert {part["thread"] for part in why(nobody)["path"]} == {"chain"}
    result = nobody.run("why", "--cut", "call=50", status=1)
    assert "cannot predict" in result.stderr and "as root" in result.stderr


@pytest.mark.parametrize("cut", ["f", "f=", "=5", "f=101", "f=-1", "f=nan", "f=5x"])
def test_a_malformed_cut_is_wrong_usage(dwell, cut):
    assert "FUNCTION=PERCENT" in dwell.run("why", "--cut", cut, status=2).stderr
