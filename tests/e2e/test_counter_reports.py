"""Counts in `report` and `export`, on real recordings."""
import csv
import io
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from harness import Dwell, wait_until, workload

pytestmark = pytest.mark.root

HOSTILE = b"<a b='\"'>&amp;]]>\x01\x1b[2J\xff\xef\xbf\xbe\xc3\xa9"
ESCAPED = "<a b='\"'>&amp;]]>\\x01\\x1b[2J\\xff\\xef\\xbf\\xbeé"
EVENTS = "page-faults,task-clock,PAPI_TOT_CYC"


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """A shell with a hostile argument, and a daemon whose page faults are in run_query."""
    dwell = Dwell(tmp_path_factory.mktemp("counted"))
    dwell.summary = dwell.record(
        "--args",
        "--follow", "-e", EVENTS, "--sample-on", "page-faults", "--", "sh", "-c",
        '"$0" pid 0.6; :', workload("daemonize"), HOSTILE.decode(errors="surrogateescape")).stderr
    return dwell


def export_xml(dwell, *args):
    """Each process's hwpcreport, by pid."""
    dwell.run("export", "--format", "perfsuite", "-o", "counts.xml", *args)
    assert shutil.which("xmllint"), "libxml2-utils is needed"
    subprocess.run(["xmllint", "--noout", "--nonet", dwell.folder / "counts.xml"], check=True)
    root = ElementTree.parse(dwell.folder / "counts.xml").getroot()
    assert root.tag == "multihwpcreport"
    return {int(report.findtext("pid")): report for report in root}


def events_in(report):
    return {event.get("name"): int(event.text) for event in report.iter("hwpcevent")}


@pytest.mark.parametrize("filters", [(), ("--from", "0.2", "--to", "0.4")])
def test_xml_and_csv_agree_with_json(counted, filters):
    processes = counted.report(*filters)["processes"]
    assert max(process["counters"]["page-faults"] for process in processes) > 100
    reports = export_xml(counted, *filters)
    rows = list(csv.DictReader(io.StringIO(
        counted.run("report", "--csv", "--by", "process", *filters).stdout)))
    assert len(reports) == len(rows) == len(processes)
    for process, row in zip(processes, rows):
        report = reports[process["pid"]]
        known = {name: value for name, value in process["counters"].items() if value is not None}
        assert events_in(report) == known
        assert float(report.findtext("wallclock")) == pytest.approx(
            process["end_s"] - process["start_s"], abs=2e-6)
        for name in EVENTS.split(","):
            assert row[f"counters.{name}"] == str(known.get(name, ""))
            assert name in known or name in report.findtext("annotation")


def test_a_hostile_command_line_stays_text(counted):
    commands = [report.findtext("command") for report in export_xml(counted).values()]
    assert any(command.endswith(ESCAPED) for command in commands), commands


def test_page_faults_are_put_down_to_their_function(counted):
    report = counted.report("--event", "page-faults")
    event = report["event"]
    assert event["total"] == sum(row["counters"]["page-faults"] for row in report["threads"])
    assert event["paths"][0]["function"] == "run_query"
    assert re.search(r"page-faults.*:\n.* run_query +daemonize\.c:\d+", counted.summary)
    assert "main > run_query" in counted.run("report", "--event", "page-faults").stdout
    lines = counted.run("export", "--format", "folded", "--event",
                        "page-faults").stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == pytest.approx(event["total"],
                                                                         abs=len(lines))


@pytest.mark.parametrize("args, status, message", [
    ("report --event faults", 1, "It has stacks for page-faults"),
    ("report --event task-clock", 1, "--sample-on task-clock"),
    ("report --event page-faults --by kind", 2, "--by function or --by stack"),
    ("report --event page-faults --kind lock", 1, "cannot be split"),
    ("export --format perfsuite --event page-faults -o kept", 2, "does not take --event"),
    ("export --format perfsuite --state running -o kept", 1, "cannot be split"),
])
def test_what_cannot_be_shown_is_refused(counted, args, status, message):
    (counted.folder / "kept").write_text("kept")
    result = counted.run(*args.split(), status=status)
    assert message in result.stderr and not result.stdout
    assert (counted.folder / "kept").read_text() == "kept"


def test_xml_from_a_recording_in_progress(dwell, spawn):
    target = spawn("sh", "-c", "while sleep 0.05; do :; done")
    dwell.start(spawn, "-e", "page-faults", "-p", target.pid)
    dwell.wait_until_recording()
    wait_until(lambda: dwell.report()["counters"][0]["total"], "page faults are counted")
    reports = export_xml(dwell)
    assert sum(events_in(report)["page-faults"] for report in reports.values()) > 0
    assert "The recording is" in reports[target.pid].findtext("annotation")
