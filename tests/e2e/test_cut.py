"""dwell why --cut. The programs are scripted, so each true answer can be worked out by hand."""
import json

import pytest

from harness import workload

MAIN = "process 1 app\nthread 1 app\n"
PRODUCE = "wait 7ms produce;rest on=sleep by=timer\nrun 1ms produce;make cpu=1"


def repeat(count, *steps):
    return "\n".join((f"repeat {count}", *steps, "end\n"))


def frames(*pairs, on="sleep", count=20):
    """A loop of work and sleep, in milliseconds."""
    return repeat(count, *(f"run {work}ms main;hot\nwait {rest}ms main;rest on={on} by=timer"
                           for work, rest in pairs))


def producer(count, last="wait 10s produce;pause on=sleep"):
    return "thread 2 producer by=1\n" + repeat(count, PRODUCE) + last


CONSUMER = MAIN + "wait 8ms main;read on=pipe by=2\nrun 1000ms main;hot\n"
UNTIL_MAIN_ENDS = "wait 208ms produce;pause on=sleep by=1"


def worker(tid, *steps):
    return "\n".join((f"thread {tid} worker by=1", *steps, ""))


def job(pid, at, length, function, cpu):
    return (f"process {pid} cc parent=1\nthread {pid} cc by=1 at={at}ms\n"
            f"run {length}ms main;{function} cpu={cpu}\n")


# The script, and in milliseconds the bounds with 90% of hot() removed.
CASES = {
    "serial": (MAIN + frames((5, 5), count=100), 550, 550),
    "sleeps of an odd length": (MAIN + frames((4, 5.5), (6, 5.5)), 240, 240),
    "sleeps that are only spelled as deadlines":
        (MAIN + frames((4, 5.5), (6, 5.5), on="sleep:deadline"), 240, 240),
    "deadline": (MAIN + frames((10, 6.5), on="sleep:deadline"), 321, 330),
    "deadline, in a recording without the flag": (MAIN + frames((10, 6.5)), 150, 330),
    "relative deadline": (MAIN + frames((10, 6), (12, 4)), 631, 640),
    "a loop that times each round, and is seldom delayed":
        (MAIN + frames((10, 5)) + frames((11, 4), count=1) + frames((10, 5)), 245, 615),
    "work before a loop with deadlines":
        (MAIN + "run 100ms main;start;hot\n" + frames((10, 6), (12, 4)).replace("hot", "cold"),
         650, 666),
    "a loop that is late from some point on":
        (MAIN + frames((10, 6), (12, 4)) + "run 100ms main;hot", 641, 740),
    "one sleep of an odd length":
        (MAIN + "run 100ms main;hot\nwait 137ms main;rest on=sleep by=timer", 147, 237),
    "a disk": (MAIN + "run 100ms main;hot\nwait 137ms main;save on=disk by=disk", 147, 147),
    "input from outside":
        (MAIN + "wait 8ms main;read on=pipe by=99\nrun 100ms main;hot", 18, 108),
    "a producer that finishes": (CONSUMER + producer(100, UNTIL_MAIN_ENDS), 800, 821),
    "a producer that goes on": (CONSUMER + producer(126, ""), 108, 1008),
    "a full pipe": (MAIN + "wait 8ms main;read on=pipe by=2\nrun 900ms main;hot\n"
                    "thread 2 producer by=1\n"
                    + repeat(20, PRODUCE)
                    + repeat(60, PRODUCE, "wait 4ms produce;write on=pipe by=1")
                    + "wait 28ms produce;pause on=sleep by=1", 640, 643),
    "a thread that the exit wakes":
        (MAIN + "run 1000ms main;hot\n"
         + worker(2, repeat(49, "wait 20ms beat on=poll by=timer"), "wait 20ms beat on=poll by=1"),
         100, 100),
    "join": (MAIN + "run 1000ms main;hot\n" + worker(2, "wait 900ms rest on=sleep by=timer"),
             900, 900),
    "barrier": (MAIN + "run 750ms main;hot\nrun 1ms main;end\n" + worker(
        2, repeat(50, "wait 10ms rest on=sleep by=timer", "wait 5ms meet on=condition by=1")),
        500, 501),
    # Two CPUs, of which the cut sets only one free. 660 ms of work remain.
    "crowd": (MAIN + "wait 600ms main;join on=child by=5\n"
              + worker(2, "run 300ms hot cpu=0")
              + worker(3, "ready 300ms hot", "run 300ms hot cpu=0")
              + worker(4, "run 300ms cold cpu=1")
              + worker(5, "ready 300ms cold", "run 300ms cold cpu=1"), 330, 600),
    # Two threads hold a lock for 10 ms in turn, and rest for 2.
    "lock": (MAIN + "wait 402ms main;join on=child by=3\n"
             + worker(2, repeat(19, "run 10ms hot", "wait 2ms rest on=sleep by=timer",
                                "wait 8ms take on=lock:mutex by=3"), "run 10ms hot")
             + worker(3, "wait 2ms rest on=sleep by=timer",
                      repeat(20, "wait 8ms take on=lock:mutex by=2", "run 10ms hot cpu=1",
                             "wait 2ms rest on=sleep by=timer")), 62, 78),
    # With two places, the jobs would be handed out anew, and take 400 ms.
    "make -j2": (MAIN + "wait 199ms main;reap on=child by=3\nrun 1ms main;fork\n"
                 "wait 199ms main;reap on=child by=4\nrun 1ms main;fork\n"
                 "wait 100ms main;reap on=child by=2\nwait 100ms main;reap on=child by=5\n"
                 + job(2, 0, 500, "hot", 0) + job(3, 0, 199, "cold", 1)
                 + job(4, 200, 199, "cold", 1) + job(5, 400, 200, "cold", 1), 324, 600),
}


def predict(dwell, cut, **options):
    return json.loads(dwell.run("why", "--json", "--pid", 1, "--cut", cut, **options).stdout)


def bounds_ms(answer):
    return 1000 * answer["predicted_low_s"], 1000 * answer["predicted_high_s"]


def words(dwell, case):
    dwell.play(CASES[case][0])
    text = dwell.run("why", "--cut", "hot=90").stdout
    assert max(map(len, text.splitlines())) <= 80
    return " ".join(text[text.index("With 90%"):].split())


@pytest.mark.parametrize("case", CASES)
def test_the_bounds(dwell, case):
    script, low, high = CASES[case]
    dwell.play(script)
    answer = predict(dwell, "hot=90")
    assert bounds_ms(answer) == pytest.approx((low, high), abs=1)
    is_narrow = high - low <= 100 * answer["wall_s"]
    assert answer["predicted_wall_s"] == (
        pytest.approx((low + high) / 2000, abs=0.001) if is_narrow else None)
    assert bounds_ms(predict(dwell, "hot=0")) == pytest.approx((1000 * answer["wall_s"],) * 2)


def test_a_cut_of_the_wait_itself_moves_its_deadline(dwell):
    dwell.play(CASES["relative deadline"][0])
    assert bounds_ms(predict(dwell, "rest=50")) == pytest.approx((540, 540))


def test_the_text_has_only_what_the_answer_rests_on(dwell):
    assert words(dwell, "serial").endswith(
        "about 550 ms: 450 ms less (45%). This assumes that the program does the same work, and "
        "waits only where it did. Sleeps keep their length.")
    text = words(dwell, "a producer that goes on")
    assert "between 108 ms and 1.01 s" in text and "would run empty" in text
    assert "about" not in text and "Sleeps" not in text
    assert "on a schedule" in words(dwell, "relative deadline")


def test_without_a_timeline_there_are_no_bounds(dwell):
    dwell.play("recording timeline=off\n" + CASES["serial"][0])
    answer = predict(dwell, "hot=90", status=1)
    assert [answer[f"predicted_{key}_s"] for key in ("low", "wall", "high")] == [None] * 3


@pytest.mark.root
def test_a_real_run_loses_the_work_and_keeps_its_sleeps(dwell):
    """However crowded the machine, nearly all its running is in hot(), and none of its sleeping."""
    dwell.record("--timeline=full", "--", workload("gains"), "serial")
    answer = json.loads(dwell.run("why", "--json", "--cut", "hot=90").stdout)
    slept = sum(part["seconds"] for part in answer["path"] if part["kind"] == "sleep")
    assert 0 < slept <= answer["predicted_low_s"] < answer["wall_s"] - 0.1
