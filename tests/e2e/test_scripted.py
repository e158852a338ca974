"""What the readers make of a recording whose every moment is known."""
import json

import pytest

from harness import STATES, Dwell, seconds_in, total

# Twenty orders of 100 ms. The shop parses each, and waits while the keeper books it.
SHOP = """
process 10 /bin/shop
thread 10 shop
repeat 20
  run 30ms main;parse@shop.c:7 count:page-faults=50
  wait 68ms main;take;pthread_mutex_lock on=lock:ledger by=11:keep;give
  ready 2ms main;take;pthread_mutex_lock by=idle
end
run 10ms main;report
thread 11 keeper
repeat 20
  wait 30ms keep;await on=condition:orders by=10:main;parse
  run 8ms keep;book
  wait 60ms keep;book;fsync on=disk:/var/ledger by=disk
  run 2ms keep;give
end
"""


def exactly(seconds):
    """Folded stacks are rounded to the microsecond."""
    return pytest.approx(seconds, abs=1e-5)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("shop"))
    dwell.play(SHOP)
    return dwell


def test_threads_and_their_stacks_have_the_time_of_each_state(shop):
    report = shop.report()
    assert report["complete"] and report["duration_s"] == exactly(2.01)
    for thread, expected in {"shop": (0.61, 0.04, 1.36), "keeper": (0.2, 0, 1.8)}.items():
        for state, seconds in zip(STATES, expected):
            assert total(report, f"{state}_s", thread) == exactly(seconds)
            rows = shop.folded("--thread", thread, "--state", state)
            assert sum(row[2] for row in rows) == exactly(seconds)


def test_functions(shop):
    rows = shop.folded()
    for function, seconds in {"parse": 0.6, "take": 1.4, "report": 0.01, "book": 1.36}.items():
        assert seconds_in(rows, function) == exactly(seconds)


def test_waits_have_their_object_count_and_waker(shop):
    wait, = shop.report("--kind", "lock")["waits"]
    assert (wait["object"], wait["count"], wait["seconds"]) == ("ledger", 20, exactly(1.36))
    waker, = wait["wakers"]
    assert (waker["thread"], waker["stack"]) == ("keeper", ["keep", "give"])


def test_counts(shop):
    assert {row["name"]: row["counters"]["page-faults"] for row in shop.report()["threads"]} == {
        "shop": 1000, "keeper": 0}


def test_the_critical_path_goes_through_the_waker_to_the_disk(shop):
    path = json.loads(shop.run("why", "--json").stdout)["path"]
    on_disk = [row["seconds"] for row in path if "fsync" in row["stack"]]
    assert sum(on_disk) == exactly(1.2) and sum(row["seconds"] for row in path) == exactly(2.01)


def test_time_with_no_stack_goes_to_no_function(dwell):
    dwell.play("""
        process 10 /bin/shop
        thread 10 shop
        wait 100ms main;nap on=sleep
        wait 300ms [lost]
        run 400ms -
        wait 200ms [truncated];deep on=sleep
    """)
    assert {tuple(frames): seconds for _, frames, seconds in dwell.folded()} == {
        ("main", "nap"): exactly(0.1), ("[lost]",): exactly(0.3), ("[unsampled]",): exactly(0.4),
        ("[truncated]", "deep"): exactly(0.2)}
