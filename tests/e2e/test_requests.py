"""`dwell requests`, its filters and its part of the first screen, on scripted recordings."""
import json

import pytest
from harness import seconds_in
from pytest import approx

PORT = "0.0.0.0:80"
DATABASE = "127.0.0.1:5432"
IDLE = "main;serve;recv on=network side=inbound"
EPOLL = "main;loop;epoll_wait on=poll"

# The compactor holds a lock for 40 ms, and one request rebuilds a cache.
THREADS = f"""
process 10 server
thread 10 server
repeat 100
wait 1ms {IDLE}
request {PORT}
run 1ms main;serve;answer;render
reply
end
wait 1ms {IDLE}
request {PORT}
wait 40ms main;serve;answer;look_up;pthread_mutex_lock on=lock:index_lock by=11:compactor;unlock
run 1ms main;serve;answer;render
reply
wait 1ms {IDLE}
request {PORT}
run 30ms main;serve;answer;rebuild_cache
reply
wait 1ms {IDLE}
thread 11 compactor
wait 190ms compactor;nanosleep on=sleep by=timer
wait 51ms compactor;compact;nanosleep on=sleep by=timer
run 1ms compactor;unlock
"""

# The second request is read at once, and stands in the worker's queue behind the first.
POOL = f"""
process 10 server
thread 10 reader
wait 10ms {EPOLL}
request {PORT} conn=1
run 1ms main;loop;enqueue
wait 4ms {EPOLL}
request {PORT} conn=2
run 1ms main;loop;enqueue
wait 60ms {EPOLL}
thread 11 worker
wait 11ms work;pthread_cond_wait on=condition by=10
run 30ms work;rebuild_cache
reply conn=1
run 2ms work;render
reply conn=2
wait 30ms work;pthread_cond_wait on=condition
"""

# One request awaits a database for 100 ms, while the loop serves ten others.
LOOP = f"""
process 10 server
thread 10 server
wait 10ms {EPOLL}
request {PORT} conn=1
run 1ms main;loop;ask
call {DATABASE} for=1
repeat 10
wait 4ms {EPOLL} by=99
request {PORT} conn=2
run 6ms main;loop;unrelated
reply conn=2
end
result
run 1ms main;loop;finish
reply conn=1
wait 10ms {EPOLL}
"""


def script_of(*parts):
    return "process 10 server\nthread 10 server\n" + "\n".join(parts) + f"\nwait 1ms {IDLE}\n"


def served(work, times=1, options=""):
    return (f"repeat {times}\nwait 1ms {IDLE}\nrequest {PORT} {options}\n{work}\nreply\nend")


def requests(dwell, *args):
    answer = json.loads(dwell.run("requests", "--json", *args).stdout)
    for service in answer["services"] + answer["calls"]:
        for group in (service["slow"], service["typical"], *service["slowest"]):
            assert (sum(row["seconds"] for row in group["path"]) + group["filtered_out_s"]
                    == approx(group["seconds"], abs=1e-6))
    return answer


def service_of(dwell, script, *args):
    dwell.play(script)
    return requests(dwell, *args)["services"][0]


def on(group, function, queued=False):
    return sum(row["seconds"] for row in group["path"]
               if function in row["stack"] and row["queued"] == queued)


def first_screen(dwell):
    return " ".join(dwell.run("report").stdout.split("Thread time is")[0].split())


@pytest.mark.parametrize("timeline", ["on", "off"])
def test_slow_requests_are_explained_beside_typical_ones(dwell, timeline):
    service = service_of(dwell, f"recording timeline={timeline}\n{THREADS}")
    assert (service["address"], service["source"]) == (f"tcp {PORT}", "socket")
    assert (service["count"], service["median_s"], service["longest_s"]) == (102, 0.001, 0.041)
    assert sum(bar["count"] for bar in service["histogram"]) == 102
    slow, typical = service["slow"], service["typical"]
    assert (slow["count"], slow["seconds"], typical["count"]) == (2, approx(0.071), 100)
    assert [on(slow, name) for name in ("compact", "rebuild_cache", "render")] == approx(
        [0.040, 0.030, 0.001])
    assert on(typical, "render") == approx(0.1)
    assert slow["path"][0]["wait"]["object"] == "index_lock"
    screen = first_screen(dwell)
    assert f"tcp {PORT}: 102 requests; median 1.00 ms, p99 30.0 ms, longest 41.0 ms" in screen
    assert "lock look_up index_lock held by compactor, which was sleeping in compact" in screen
    assert "A typical one: 100% running in render." in screen


def test_a_pools_queue_is_named_with_the_work_ahead(dwell):
    first, second = service_of(dwell, POOL)["slowest"]
    assert (first["seconds"], first["queued_s"]) == (0.031, 0)
    assert [on(first, "enqueue"), on(first, "rebuild_cache")] == approx([0.001, 0.030])
    assert (second["seconds"], second["queued_s"]) == approx((0.028, 0.026))
    assert [on(second, "rebuild_cache", True), on(second, "render")] == approx([0.026, 0.002])


def test_time_in_the_sockets_queue_counts(dwell):
    service = service_of(dwell, script_of(
        served("run 1ms main;serve;get", 20), served("run 50ms main;serve;keys"),
        f"request {PORT} conn=2 queued=45ms\nrun 1ms main;serve;get\nreply conn=2"))
    waiting = service["slowest"][1]
    assert (waiting["seconds"], waiting["handler"]) == (0.046, "get")
    assert on(waiting, "keys", queued=True) == approx(0.045)
    assert "queued behind keys" in first_screen(dwell)


def test_a_loop_follows_a_reply_to_its_call_and_blames_no_other_work(dwell):
    slow = service_of(dwell, LOOP)["slowest"][0]
    assert [(row["object"], row["seconds"]) for row in slow["path"] if row["parked"]] == [
        (f"tcp {DATABASE}", approx(0.1))]
    assert [on(slow, "ask"), on(slow, "finish"), slow["seconds"]] == approx([0.001, 0.001, 0.102])
    assert f"awaiting a reply tcp {DATABASE}" in first_screen(dwell)
    assert seconds_in(dwell.folded("--request", slow["id"]), "unrelated") == 0


def test_a_call_that_was_given_to_a_later_request_finds_its_own(dwell):
    quick = f"request {PORT} conn=2\nrun 1ms main;loop;unrelated\n"
    slow = service_of(dwell, f"""
        process 10 proxy
        thread 10 proxy
        wait 10ms {EPOLL}
        request {PORT} conn=1
        {quick} call {DATABASE} for=2
        reply conn=2
        wait 100ms {EPOLL}
        result
        {quick} reply conn=2
        run 1ms main;loop;finish
        reply conn=1""")["slowest"][0]
    assert (slow["path"][0]["object"], slow["path"][0]["seconds"]) == (f"tcp {DATABASE}", 0.1)


def test_a_loops_timer_is_not_blamed_on_what_ran_meanwhile(dwell):
    script = LOOP.replace(f"call {DATABASE} for=1", "").replace("result", f"wait 5ms {EPOLL}")
    slow = service_of(dwell, script)["slowest"][0]
    assert [(row["object"], row["seconds"]) for row in slow["path"] if row["parked"]] == [
        (None, approx(0.105))]
    assert slow["queued_s"] == 0


def test_many_calls_in_one_request_are_counted_though_not_listed(dwell):
    query = (f"call {DATABASE} weight=0\nwait 500us main;serve;list_orders;load_account;recv "
             f"on=network:{DATABASE} side=outbound\nresult")
    service = service_of(dwell, script_of(
        served("run 1ms main;serve;home", 20),
        f"wait 1ms {IDLE}\nrequest {PORT}\nrepeat 200\n{query}\nend\nreply"))
    assert service["slowest"][0]["calls"] == [
        {"address": f"tcp {DATABASE}", "count": 200, "seconds": approx(0.1), "inferred": False}]
    assert [(peer["address"], peer["count"]) for peer in requests(dwell)["calls"]] == [
        (f"tcp {DATABASE}", 200)]
    screen = first_screen(dwell)
    assert "under list_orders" in screen and f"200 calls to tcp {DATABASE}, 500 us each" in screen


def test_handlers_counts_are_exact_or_bounds(dwell):
    known = served("run 2ms main;serve;get", 30), served("run 20ms main;serve;keys;match", 3)
    handlers = service_of(dwell, script_of(*known))["handlers"]
    assert {row["function"]: (row["count"], row["estimated"]) for row in handlers} == {
        "get": (30, False), "keys": (3, False)}
    handlers = service_of(dwell, script_of(*known, served("run 100us -", 50)))["handlers"]
    assert {row["function"]: (row["count_low"], row["count_high"], row["estimated"])
            for row in handlers} == {"get": (30, 80, True), "keys": (3, 53, True)}


def test_one_stall_stands_out_of_many_thinned_requests(dwell):
    quick = "run 100us main;serve;get"
    service = service_of(dwell, "recording timeline=off\n" + script_of(
        served(quick, 5000, "weight=0"), served("run 50ms main;serve;stall"),
        served(quick, 10, "weight=512")))
    assert (service["count"], service["estimated"]) == (5011, False)
    assert (service["slow"]["count"], service["slow"]["estimated"]) == (1, False)
    assert on(service["slow"], "stall") == approx(0.05)
    typical = service["typical"]
    assert (typical["count"], typical["seconds"], typical["estimated"]) == (
        5010, approx(0.501), True)


def test_without_turns_a_lone_clients_requests_are_not_called_queued(dwell):
    service = service_of(dwell, "recording timeline=off\n" + script_of(
        served("run 1ms main;serve;get\nreply\nrun 1ms main;serve;tidy\n"
               f"request {PORT} queued=200us\nrun 1ms main;serve;get", 10)))
    assert service["slow"]["queued_s"] == service["typical"]["queued_s"] == 0


def test_what_has_no_latency_is_given_none(dwell):
    dwell.play(script_of(served("run 3ms main;serve;stream", 200, "turn=off")))
    socket, stretches = requests(dwell)["services"]
    assert (socket["count"], socket["out_of_turn"], socket["median_s"]) == (0, 200, None)
    assert (stretches["source"], stretches["thread"], stretches["count"]) == (
        "stretch", "server", 200)
    assert "200 did not take turns" in first_screen(dwell)

    service = service_of(dwell, "recording cut=100ms\n" + script_of(
        f"wait 1ms {IDLE}\nrequest {PORT}\nwait 1s main;serve;hang on=lock"))
    assert (service["count"], service["unanswered"], service["longest_s"]) == (0, 1, None)
    hung = service["slowest"][0]
    assert hung["unanswered"] and on(hung, "hang") == approx(0.099)
    assert "1 had no answer; the longest waited for at least 99.0 ms" in first_screen(dwell)


def test_a_worker_without_sockets_has_stretches(dwell):
    job = "repeat {}\nwait 5ms work;pthread_cond_wait on=condition\nrun {} work;{}\nend\n"
    service = service_of(dwell, "recording attached=yes\nprocess 10 jobs\nthread 11 worker\n"
                         + job.format(20, "2ms", "small") + job.format(1, "50ms", "large")
                         + "wait 5ms work;pthread_cond_wait on=condition")
    assert (service["source"], service["count"], service["slow"]["count"]) == ("stretch", 21, 1)
    assert on(service["slow"], "large") == approx(0.05)
    rows = dwell.folded("--request", service["slowest"][0]["id"])
    assert [(frames[-1], seconds) for _, frames, seconds in rows] == [("large", approx(0.05))]
    screen = first_screen(dwell)
    assert "Thread worker: 21 busy stretches" in screen and "running large" in screen

    service = service_of(dwell, "recording attached=yes cut=1s\nprocess 10 jobs\nthread 11 worker\n"
                         + job.format(20, "2ms", "small") + job.format(1, "5s", "stuck"))
    assert (service["count"], service["unanswered"]) == (20, 1)
    assert on(service["slow"], "stuck") == approx(0.855, abs=0.002)
    assert "1 had not ended" in first_screen(dwell)


def test_a_typical_request_is_not_told_by_a_lesser_stall(dwell):
    dwell.play(script_of(served("run 1ms main;serve;get", 100),
                         served("wait 200ms main;serve;doze on=sleep"),
                         served("wait 9s main;serve;hang on=lock")))
    assert "A typical one: 100% running in get." in first_screen(dwell)


def test_a_selection_says_what_it_lacks(dwell):
    quick = "run 1ms main;serve;get"
    dwell.play(script_of(served(quick, 30, "weight=0"), served(quick, 10, "weight=4")))
    assert "lacks about 75%" in dwell.run("report", "--slower-than", "500us").stderr
    assert dwell.report("--slower-than", "500us")["threads"][0]["switches"] < 10


def test_requests_survive_a_merge_with_a_recording_that_has_none(dwell):
    dwell.run("merge", "-o", dwell.file, dwell.play(THREADS, "a.rec"),
              dwell.play("recording engine=proc host=other\n" + script_of(), "b.rec"))
    assert requests(dwell)["sockets_recorded"] and "102 requests" in first_screen(dwell)
    assert requests(dwell, "--host", "box")["services"][0]["count"] == 102
    assert requests(dwell, "--host", "other")["services"] == []


def test_requests_are_filters_with_ids_that_no_filter_changes(dwell):
    locked, rebuilding = service_of(dwell, THREADS)["slowest"][:2]
    for narrowing in (("--last", "50ms"), ("--thread", "server"), ("--state", "running")):
        ids = [row["id"] for row in requests(dwell, *narrowing)["services"][0]["slowest"]]
        assert rebuilding["id"] in ids[:2]
    rows = dwell.folded("--slower-than", "20ms")
    assert [seconds_in(rows, name) for name in ("compact", "rebuild_cache", "render")] == approx(
        [0.040, 0.030, 0.001])
    assert sum(row[2] for row in dwell.folded("--request", locked["id"])) == approx(0.041)
    why = json.loads(dwell.run("why", "--json", "--request", locked["id"]).stdout)
    assert (why["wall_s"], on(why, "compact")) == approx((0.041, 0.040))
    assert dwell.folded("--slower-than", "1s") == []
    assert "no request has the id 1" in dwell.run("report", "--request", 1, status=1).stderr
    assert requests(dwell, "--port", 81)["services"] == []
    dwell.run("diff", "--slower-than", "20ms", dwell.file, dwell.file)


def test_a_printed_start_can_be_pasted(dwell):
    dwell.play(THREADS)
    text = dwell.run("requests").stdout
    assert max(map(len, text.splitlines())) <= 80
    identity, start = text.split("The slowest\n")[1].splitlines()[1].split()[:2]
    assert dwell.report("--from", start)["from_s"] == approx(0.201)
    assert "held by compactor" in dwell.run("requests", "--request", identity).stdout
