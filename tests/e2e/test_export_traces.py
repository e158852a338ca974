"""The sqlite, ctf and perfetto exports, read back by their real readers."""
import json
import re
import sqlite3
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import ROOT, STATES, Dwell, total, workload
from plays import POLLED, mixed
from readers import perfetto_folder

slow = pytest.mark.slow

HOSTILE = b"');--\"<b>\x1b\n\xff"
ESCAPED = "');--\"<b>\\x1b\\x0a\\xff"
NOTHING = ("--thread", "no such thread")


def played(factory, script):
    dwell = Dwell(factory.mktemp("traces"))
    dwell.play(script)
    return dwell


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    return played(tmp_path_factory, mixed(12, HOSTILE))


@pytest.fixture(scope="module")
def patchy(tmp_path_factory):
    """Its middle is past the timeline's budget."""
    return played(tmp_path_factory, "process 10 /bin/patchy\nthread 10 patchy\n" + "".join(f"""
        repeat 20
          run 2ms main;work traced={traced}
          wait 3ms - on=pipe
        end""" for traced in ("yes", "no", "yes")))


@pytest.fixture(scope="module")
def polled(tmp_path_factory):
    return played(tmp_path_factory, POLLED + mixed(8))


def export(dwell, name, *filters):
    path = Path(tempfile.mkdtemp(dir=dwell.folder)) / name
    dwell.run("export", "--format", name, "-o", path, *filters)
    return path


def output_of(*argv):
    result = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    complaints = re.sub(r"Loading trace .*", "", result.stderr).strip()
    assert (result.returncode, complaints) == (0, "")
    return result.stdout


def assert_close(found, expected, floor=2e-5):
    """Two mappings agree within 0.1%. What one lacks is 0."""
    keys = {*found, *expected}
    assert ({key: found.get(key, 0) for key in keys} ==
            pytest.approx({key: expected.get(key, 0) for key in keys}, rel=0.001, abs=floor))


def thread_times(report, states=STATES):
    return {(row["tid"], state): row[f"{state}_s"] for row in report["threads"] for state in states}


def by_key(rows):
    return {tuple(key) if len(key) > 1 else key[0]: value for *key, value in rows}


# SQLite

def sql(path, query):
    rows = json.loads(output_of("sqlite3", "-readonly", "-json", path, query) or "[]")
    return [tuple(row.values()) for row in rows]


def slice_times(path):
    return by_key(sql(path, "SELECT tid, state, sum(duration_ns) / 1e9 FROM slices "
                            "JOIN threads t ON t.id = thread_id GROUP BY 1, 2"))


def check_database(dwell, *filters):
    path, report = export(dwell, "sqlite", *filters), dwell.report("--limit", "0", *filters)
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]
    assert sql(path, "PRAGMA foreign_key_check") == []
    assert_close({(tid, state): seconds for tid, *times in sql(
        path, "SELECT tid, running_s, runnable_s, blocked_s FROM thread_times")
        for state, seconds in zip(STATES, times)}, thread_times(report))
    assert_close(by_key(sql(path, """
        SELECT tid, state, sum(weight_ns) / 1e9 FROM samples JOIN totals o ON o.id = total_id
        JOIN threads t ON t.id = thread_id GROUP BY 1, 2""")), thread_times(report))
    assert_close(by_key(sql(path, "SELECT function, total_s FROM function_times")),
                 {row["name"]: row["total_s"] for row in report["functions"]})
    assert sql(path, """SELECT name, round(total), (SELECT round(sum(value)) FROM counts
        WHERE counter_id = id), reason FROM counters""") == [
        (row["name"], row["total"], row["total"] or None, row["reason"])
        for row in report["counters"] or []]
    return path, report


def test_sqlite_agrees_with_the_report(traced):
    path, report = check_database(traced)
    assert_close(slice_times(path), thread_times(report))
    assert report["counters"][0]["total"] == sum(range(10, 22))
    assert (ESCAPED,) in sql(path, "SELECT name FROM threads")
    assert ("bookkeeper",) in sql(path, """
        SELECT name FROM slices s JOIN wakers w ON w.id = s.waker_id
        JOIN waits USING (sample_id) WHERE kind = 'lock'""")
    piped = traced.run("export", "--format", "sqlite", text=False).stdout
    assert piped == path.read_bytes()


@slow
@pytest.mark.parametrize("filters", [
    ("--state", "blocked"), ("--function", "take_lock"), ("--kind", "pipe"),
    ("--thread", "bookkeeper"), ("--from", "0.2", "--to", "0.4"), NOTHING])
def test_sqlite_under_a_filter(traced, filters):
    _, report = check_database(traced, *filters)
    assert bool(report["threads"]) == (filters != NOTHING)


@pytest.mark.root
def test_a_real_recording_is_whole_in_sqlite_and_ctf(dwell):
    dwell.record("-q", "--timeline=full", "--", workload("mixed"), 0.3)
    path = export(dwell, "sqlite")
    assert sql(path, "PRAGMA foreign_key_check") == []
    assert_close({(tid, state): seconds for tid, *times in sql(
        path, "SELECT tid, running_s, runnable_s, blocked_s FROM thread_times")
        for state, seconds in zip(STATES, times)}, thread_times(dwell.report()))
    assert "bookkeeper" in replay_ctf(export(dwell, "ctf"))[2].values()


@slow
def test_sqlite_shows_a_missing_timeline(polled):
    path, _ = check_database(polled)
    assert sql(path, "SELECT DISTINCT traced, cpu FROM slices") == [(0, None)]
    assert {state for _, state in slice_times(path)} & {None, "running"} == {None}


@slow
def test_the_manual_of_the_database(traced):
    path, page = export(traced, "sqlite"), (ROOT / "docs" / "sqlite.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", page, re.S)
    assert len(queries) >= 8
    for query in queries:
        assert sql(path, query), query
    for table, column in sqlite3.connect(path).execute(
            "SELECT m.name, c.name FROM sqlite_schema m, pragma_table_info(m.name) c"):
        assert re.search(rf"^\| `{table}` .*`{column}`", page, re.M), (table, column)


# CTF

def ctf_events(path):
    """Each has `event`, `s` and its fields."""
    for line in output_of("babeltrace2", "--clock-cycles", "--no-delta", path).splitlines():
        ns, name = re.match(r"\[(\d+)\] (\w+):", line).groups()
        fields = re.findall(r'(\w+) = (?:(\d+)|"((?:[^"\\]|\\.)*)")', line)
        yield {"event": name, "s": int(ns) / 1e9,
               **{key: int(number) if number else re.sub(r"\\(.)", r"\1", text)
                  for key, number, text in fields}}


def replay_ctf(path):
    """Follows threads as Trace Compass does: seconds by (tid, state), wake-ups, and names."""
    times, wakes, names, now, holders = defaultdict(float), Counter(), {0: None}, {}, {}

    def enter(tid, state):
        if tid in now:
            times[tid, now[tid][0]] += event["s"] - now[tid][1]
        now[tid] = (state, event["s"])

    for event in ctf_events(path):
        if event["event"] == "sched_switch":
            assert event["prev_tid"] == holders.get(event["cpu_id"], 0)
            holders[event["cpu_id"]] = event["next_tid"]
            enter(event["prev_tid"],
                  {0: "runnable", 1: "blocked", 64: "dead", 512: None}[event["prev_state"]])
            enter(event["next_tid"], "running")
            names[event["next_tid"]] = event["next_comm"]
        elif event["event"].startswith("sched_wakeup"):
            assert now.get(event["tid"], ["blocked"])[0] == "blocked"
            enter(event["tid"], "runnable")
            wakes[holders.get(event["cpu_id"], 0), event["tid"]] += event["event"] == "sched_wakeup"
        elif event["event"] == "lttng_statedump_process_state" and event["tid"] not in now:
            enter(event["tid"],
                  {0: None, 2: "runnable", 5: "blocked", 6: "running"}[event["status"]])
    assert event["event"] == "dwell_end"
    for tid in list(now):
        enter(tid, None)
    return {key: s for key, s in times.items() if key[0] and key[1] != "dead"}, wakes, names


def thread_wakes(dwell):
    """How often each thread woke each other one, by the recording's own slices."""
    return by_key(sql(export(dwell, "sqlite"), """
        SELECT w.tid AS waker, t.tid, count(*) FROM slices JOIN wakers w ON w.id = waker_id
        JOIN threads t ON t.id = thread_id WHERE traced AND w.type = 'thread' GROUP BY 1, 2"""))


def test_ctf_agrees_with_the_report(traced):
    path = export(traced, "ctf")
    times, wakes, names = replay_ctf(path)
    assert_close(times, thread_times(traced.report()))
    assert_close({key: count for key, count in wakes.items() if key[0]}, thread_wakes(traced))
    assert ESCAPED in names.values()
    assert 'domain = "kernel"' in (path / "metadata").read_text()
    assert {file.stat().st_mode & 0o777 for file in path.iterdir()} == {0o600}


@slow
def test_ctf_under_a_filter(traced):
    one = ("--thread", "bookkeeper")
    whole = thread_times(traced.report(*one))
    assert_close(replay_ctf(export(traced, "ctf", *one))[0], whole)
    assert_close(replay_ctf(export(traced, "ctf", "--function", "hold_ledger"))[0], whole)
    window = ("--from", "0.2", "--to", "0.4")
    times = replay_ctf(export(traced, "ctf", *window))[0]
    assert_close(times, slice_times(export(traced, "sqlite", *window)))
    assert sum(times.values()) == pytest.approx(total(traced.report(*window), "wall_s"), rel=0.001)
    assert replay_ctf(export(traced, "ctf", *NOTHING))[0] == {}


@slow
def test_ctf_invents_nothing(patchy, polled):
    times = replay_ctf(export(patchy, "ctf"))[0]
    expected = by_key(sql(export(patchy, "sqlite"), """
        SELECT tid, iif(traced, state, NULL), sum(duration_ns) / 1e9 FROM slices
        JOIN threads t ON t.id = thread_id GROUP BY 1, 2"""))
    assert_close(times, expected)
    assert any(state is None and seconds > 0.01 for (_, state), seconds in times.items())

    refusal = polled.run("export", "--format", "ctf", "-o", "out", status=1).stderr
    assert "no timeline" in refusal and "--format perfetto" in refusal
    assert not (polled.folder / "out").exists()


# Perfetto

PERFETTO_QUERIES = {
    "errors": "SELECT name, value FROM stats WHERE severity <> 'info' AND value",
    "names": "SELECT tid, name FROM thread WHERE tid",
    "period": """SELECT extract_arg(arg_set_id, 'debug.ns_per_sample') / 1e9, dur / 1e9 FROM slice
        WHERE category = 'recording'""",
    "states": """
        SELECT tid, CASE state WHEN 'Running' THEN 'running' WHEN 'R' THEN 'runnable'
            WHEN 'S' THEN 'blocked' WHEN 'P' THEN NULL ELSE state END,
          sum(iif(dur < 0, trace_end() - ts, dur)) / 1e9
        FROM thread_state JOIN thread USING (utid) WHERE state <> 'x' GROUP BY 1, 2""",
    "wakes": """
        SELECT w.tid AS waker, t.tid, count(*) FROM thread_state s JOIN thread t USING (utid)
        JOIN thread w ON w.utid = waker_utid WHERE w.tid GROUP BY 1, 2""",
    "waits": """
        SELECT tid, category, extract_arg(s.arg_set_id, 'debug.stack'),
          extract_arg(s.arg_set_id, 'debug.waker'),
          sum(extract_arg(s.arg_set_id, 'debug.weight_ns')) / 1e9
        FROM slice s JOIN thread_track k ON k.id = track_id JOIN thread USING (utid)
        WHERE category IN ('blocked', 'runnable') GROUP BY 1, 2, 3, 4""",
    "untraced": """
        SELECT tid, sum(dur) / 1e9 FROM slice JOIN thread_track k ON k.id = track_id
        JOIN thread USING (utid) WHERE category = 'untraced' GROUP BY 1""",
    "samples": """SELECT tid, callsite_id, count(*) FROM perf_sample JOIN thread USING (utid)
        GROUP BY 1, 2""",
    "callsites": """SELECT c.id, parent_id, name FROM stack_profile_callsite c
        JOIN stack_profile_frame f ON f.id = frame_id ORDER BY depth""",
    "counters": """
        SELECT name, sum(value * dur) / 1e9 FROM (
          SELECT name, value, lead(ts) OVER (PARTITION BY track_id ORDER BY ts) - ts AS dur
          FROM counter JOIN process_counter_track k ON k.id = track_id) GROUP BY 1""",
}


def check_perfetto(dwell, *filters):
    """Checks the stacks and counters, and returns the rows of each query."""
    path, report = export(dwell, "perfetto", *filters), dwell.report("--limit", "0", *filters)
    found = dict(zip(PERFETTO_QUERIES, json.loads(output_of(
        "node", Path(__file__).with_name("trace_processor.mjs"), perfetto_folder(), path,
        *PERFETTO_QUERIES.values()))))
    assert found["errors"] == []
    assert set(by_key(found["names"])) == {row["tid"] for row in report["threads"]}
    [(period, duration)] = found["period"]
    assert duration == pytest.approx(report["duration_s"])

    stacks = {None: set()}
    for callsite, parent, name in found["callsites"]:
        stacks[callsite] = stacks[parent] | {name}
    rows = [(tid, "running", stacks[callsite], count * period)
            for tid, callsite, count in found["samples"]]
    rows += [(tid, state, set(stack.split("\n")), seconds)
             for tid, state, stack, _, seconds in found["waits"]]
    threads, functions = Counter(), Counter()
    for tid, state, stack, seconds in rows:
        threads[tid, state] += seconds
        functions.update(dict.fromkeys(stack, seconds))
    assert_close(threads, thread_times(report))
    assert_close(functions, {row["name"]: row["total_s"] for row in report["functions"]},
                 5 * period)
    assert_close(by_key(found["counters"]), {
        row["name"] + "/s": row["total"] for row in report["counters"] or [] if row["total"]}, 1)
    return found, report


@pytest.mark.readers
def test_perfetto_agrees_with_the_report(traced):
    found, report = check_perfetto(traced)
    assert_close(by_key(found["states"]), thread_times(report))
    assert_close(by_key(found["wakes"]), thread_wakes(traced))
    assert ESCAPED in by_key(found["names"]).values()
    assert any(waker == "bookkeeper in hold_ledger" and "take_lock" in stack
               for _, _, stack, waker, _ in found["waits"])
    assert found["counters"] and not found["untraced"]


@pytest.mark.readers
def test_perfetto_under_a_filter(traced):
    filters = ("--function", "take_lock", "--from", "0.2", "--to", "0.4")
    found, _ = check_perfetto(traced, *filters)
    assert found["waits"]
    assert_close(by_key(found["states"]), slice_times(export(traced, "sqlite", *filters)))
    assert check_perfetto(traced, *NOTHING)[0]["states"] == []


@pytest.mark.readers
def test_perfetto_invents_nothing(patchy, polled):
    found, _ = check_perfetto(patchy)
    assert found["untraced"]
    known = Counter(by_key(found["untraced"]))
    for tid, state, seconds in found["states"]:
        known[tid] += seconds if state else 0
    assert_close(known, {row["tid"]: row["wall_s"] for row in patchy.report()["threads"]})

    found, report = check_perfetto(polled)
    assert found["states"] == [] and found["samples"] and found["waits"]
    assert_close(by_key(found["untraced"]),
                 {row["tid"]: row["wall_s"] for row in report["threads"]})
