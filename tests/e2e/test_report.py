"""The summary, `report` and `export`, on real recordings."""
import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress

import pytest

from harness import DATA, DWELL, STATES, Dwell, seconds_in, wait_until, workload

KEYS = ("thread", "process", "function", "stack", "kind", "object")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A stored recording of `mixed`, whose rows do not depend on how busy this machine is."""
    dwell = Dwell(tmp_path_factory.mktemp("mixed"))
    shutil.copy(DATA / "format-1.rec", dwell.file)
    return dwell


def on_terminal(dwell, **variables):
    ours, theirs = pty.openpty()
    with subprocess.Popen([DWELL, "report", "--by", "kind"], cwd=dwell.folder, stdout=theirs,
                          env={"TERM": "xterm", **variables}) as process:
        assert process.wait() == 0
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as screen, suppress(OSError):  # which is how it ends
        while more := screen.read(4096):
            shown += more
    return shown.decode()


@pytest.mark.root
def test_the_summary_names_the_programs_own_functions(dwell):
    summary = dwell.record("--", workload("mixed"), 1).stderr
    rows = set(re.findall(r"s +([a-z-]+) +(\w+) +mixed\.c:\d+", summary))
    paths = {(row["kind"] or row["state"], row["function"]) for row in dwell.report()["paths"]}
    assert rows and rows <= paths, summary
    assert "Next: dwell why, dwell report" in summary
    assert max(map(len, summary.splitlines())) <= 80


def test_the_network_is_told_by_peer_and_line(mixed):
    selection = ("--kind", "network", "--thread", "mixed")
    row = mixed.report(*selection)["objects"][0]
    assert (row["operation"], row["function"]) == ("receive", "fetch_reply")
    assert 0.001 < row["median_s"] <= row["p99_s"] <= row["longest_s"] < row["seconds"]
    text = mixed.run("report", "--by", "object", *selection).stdout
    assert row["object"] in text
    assert f"network receive in fetch_reply  mixed.c:{row['line']}" in text


def test_a_locks_holder_stands_beside_its_waiter(mixed):
    text = " ".join(mixed.run("report", "--thread", "mixed", "--kind", "lock").stdout.split())
    assert "main > take_lock" in text and "by bookkeeper: keep_books > hold_ledger" in text


def test_the_longest_waits_can_be_found_again_by_their_time(mixed):
    selection = ("--thread", "mixed", "--kind", "network", "--longest", 3)
    report = mixed.report(*selection)
    lengths = [wait["seconds"] for wait in report["longest"]]
    assert len(lengths) == 3 and lengths == sorted(lengths, reverse=True)
    assert lengths[0] == report["kinds"][0]["longest_s"]
    first = report["longest"][0]
    assert mixed.report("--from", first["time"])["from_s"] == pytest.approx(first["start_s"],
                                                                            abs=2e-6)
    rows = list(csv.DictReader(io.StringIO(mixed.run("report", "--csv", *selection).stdout)))
    assert (rows[0]["time"], rows[0]["waker.thread"]) == (first["time"], "server")
    text = mixed.run("report", *selection, env={"TZ": "UTC"}).stdout
    assert first["time"][11:23] in text and first["object"] in text and "woken by server" in text


def test_polled_waits_have_no_percentiles(each_poller, spawn):
    each_poller.start(spawn, "-p", spawn("sleep", 600, **each_poller.user).pid)
    each_poller.wait_until_recording()
    row, = wait_until(lambda: each_poller.report("--kind", "sleep")["kinds"], "it is seen asleep")
    assert row["median_s"] is None and row["p99_s"] is None and row["longest_s"] > 0
    assert "rough" in each_poller.run("report", "--by", "kind").stdout


@pytest.mark.root
def test_a_build_reads_as_files(dwell):
    for name in ("first", "second"):
        functions = (f"int f{i}(int x) {{ return x * x / {i + 1}; }}\n" for i in range(300))
        (dwell.folder / f"{name}.c").write_text("".join(functions))
    summary = dwell.record("--", "gcc", "-O2", "-c", "first.c", "second.c").stderr
    for text in (summary, dwell.run("report", "--by", "process").stdout):
        assert "cc1 first.c" in text and "cc1 second.c" in text


@pytest.mark.parametrize("selection", [(), ("--from", "0.2", "--to", "700ms"),
                                       ("--state", "blocked"), ("--function", "nap")])
def test_every_table_adds_up_to_the_same_time(mixed, selection):
    report = mixed.report(*selection)
    total = pytest.approx(sum(row["wall_s"] for row in report["threads"]), abs=1e-3)
    assert sum(row[f"{state}_s"] for row in report["threads"] for state in STATES) == total
    assert sum(row["wall_s"] for row in report["processes"]) == total
    assert sum(row["self_s"] for row in report["functions"]) == total
    assert sum(row["seconds"] for row in report["paths"]) == total
    assert sum(value for key, value in report["stacks"].items() if key.endswith("_s")) == total
    assert sum(seconds for _, _, seconds in mixed.folded(*selection)) == total
    assert sum(row["seconds"] for row in report["waits"]) == pytest.approx(
        sum(row["blocked_s"] for row in report["threads"]), abs=1e-3)


def test_filters_select_what_they_name(mixed):
    assert {row["name"] for row in mixed.report("--thread", "book*")["threads"]} == {"bookkeeper"}
    waits = mixed.report("--thread", "mixed", "--kind", "lock")["waits"]
    assert waits[0]["function"] == "take_lock" and {row["kind"] for row in waits} == {"lock"}
    ranged = mixed.report("--from", "0.25", "--to", "0.75", "--thread", "mixed")
    assert ranged["threads"][0]["wall_s"] == pytest.approx(0.5)

    callers = mixed.report("--function", "nap")["callers"]
    assert [row["name"] for row in callers] == ["main"]
    assert callers[0]["total_s"] == pytest.approx(seconds_in(mixed.folded(), "nap"), abs=1e-3)


def test_a_range_takes_a_time_of_day(mixed):
    whole = mixed.report()["duration_s"]
    assert mixed.report("--from", "2001-02-03T04:05:06.5+01:00")["duration_s"] == whole
    assert "nothing matches" in mixed.run("report", "--to", "2001-02-03T04:05:06Z").stderr


@pytest.mark.parametrize("key", KEYS)
def test_each_table_comes_as_text_and_csv(mixed, key):
    lines = mixed.run("report", "--by", key).stdout.splitlines()
    assert len(lines) > 5 and max(map(len, lines)) <= 80
    text = mixed.run("report", "--csv", "--by", key, "--limit", 2).stdout
    header, *rows = csv.reader(io.StringIO(text))
    assert [len(row) for row in rows] == [len(header)] * 2


def test_diffs_json_cannot_steer_a_terminal(mixed, dwell):
    name = "a\x1b\x7f\x9b\u202e"
    (dwell.folder / "odd").mkdir()
    for copy in (dwell.file, dwell.folder / "odd" / f"{name}.rec"):
        shutil.copy(mixed.file, copy)
    text = dwell.run("diff", "--json", "dwell.rec", "odd").stdout
    assert re.fullmatch(r"[ -~\n]+", text)
    assert json.loads(text)["after"]["runs"][0]["path"] == f"odd/{name}.rec"


def test_colour_is_for_terminals_that_want_it(mixed):
    assert "\033[" in on_terminal(mixed)
    assert "\033" not in on_terminal(mixed, NO_COLOR="1")
    assert "\033" not in mixed.run("report").stdout


def test_a_filter_that_matches_nothing_says_so(mixed):
    assert "no such thread" in mixed.run("report", "--thread", "nobody").stderr
    assert mixed.report("--function", "nothing")["threads"] == []


def test_a_cut_recording_gives_a_report_and_one_warning(mixed, dwell):
    dwell.file.write_bytes(mixed.file.read_bytes()[:-20])
    result = dwell.run("report")
    assert "fetch_reply" in result.stdout
    assert len(result.stderr.splitlines()) == 1 and "incomplete" in result.stderr


def test_a_full_disk_is_a_failure(mixed):
    with open("/dev/full", "w") as full:
        assert "No space" in mixed.run("report", stdout=full, status=1).stderr
    assert "No space" in mixed.run("export", "--format=folded", "-o/dev/full", status=1).stderr


def test_export_spares_the_recording_and_the_targets_of_links(mixed, dwell):
    shutil.copy(mixed.file, dwell.file)
    (dwell.folder / "link").symlink_to("elsewhere")
    for name in ("dwell.rec", "link"):
        dwell.run("export", "--format", "folded", "-o", name, status=1)
    assert not (dwell.folder / "elsewhere").exists()
    dwell.run("export", "--format", "folded", "-o", "out")
    assert (dwell.folder / "out").read_text() == mixed.run("export", "--format=folded").stdout


@pytest.mark.parametrize("args, hint", [
    ("report --state asleep", "running, runnable, blocked"),
    ("report --kind net", "network"),
    ("report --by file", "function"),
    ("report --pid nginx", "--thread"),
    ("report --last soon", "250ms"),
    ("report --from 2026-02-30T00:00:00Z", "not a time"),
    ("report --from 2 --to 1", "earlier"),
    ("report --limit -1", "number"),
    ("report --longest few", "number"),
    ("report --longest 3 --by kind", "not both"),
    ("report --json --csv", "not both"),
    ("report a.rec b.rec", "one recording"),
    ("report --no-such-flag", "--help"),
    ("export", "folded"),
    ("export --format pdf", "folded"),
])
def test_wrong_usage_shows_the_way_out(dwell, args, hint):
    assert hint in dwell.run(*args.split(), status=2).stderr


def test_without_a_recording_it_says_how_to_make_one(dwell):
    assert "dwell record" in dwell.run("report", status=1).stderr
