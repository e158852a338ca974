"""The exported profiles, read back by the tools that they are for and compared with the report."""
import base64
import gzip
import json
import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from xml.etree import ElementTree

import jsonschema
import pytest

from harness import ROOT, STATES, Dwell, total, wait_until, workload
from plays import mixed
from readers import new_node

SPEEDSCOPE = ROOT / "node_modules/speedscope/dist/release"
PROFILER_CLI = ROOT / "node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js"
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SVG = "{http://www.w3.org/2000/svg}"
UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1}

THREAD, SHOWN_THREAD = b'<i>&"\xff\x1b\\', '<i>&"\\xff\\x1b\\'
FUNCTION = b"</script><img/src/onerror>\xfe\n"
SHOWN_FUNCTION = "</script><img/src/onerror>\\xfe\\x0a"
NOTHING = ("--state", "blocked", "--kind", "terminal")
each_selection = pytest.mark.parametrize(
    "filters", [(), ("--state", "blocked", "--from", "0.2", "--to", "0.6")], ids=["all", "part"])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """mixed, and a copy whose own name and whose function nap() are hostile."""
    dwell = Dwell(tmp_path_factory.mktemp("profiles"))
    dwell.play(mixed(14) + mixed(6, THREAD, FUNCTION, pid=20, cpu=4))
    return dwell


def run(*argv, **options):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, timeout=120,
                          **options).stdout


def export(dwell, name, *filters):
    path = dwell.folder / f"export.{name}"
    dwell.run("export", "--format", name, "-o", path, *filters)
    return path


def close_to(value, rel=1e-5):
    return pytest.approx(value, rel=rel, abs=1e-6)


def rounded(value):
    """To three digits."""
    return close_to(value, 0.005)


def seconds(text):
    number, unit = re.search(r"([\d.]+) ?([nuµm]?s)\b", text).groups()
    return float(number) * UNITS[unit]


def function_seconds(report):
    return {row["name"]: row["total_s"] for row in report["functions"]}


def everything(dwell, *filters):
    report = dwell.report("--limit", "100000", *filters)
    assert function_seconds(report)["nap"] > 0
    return report


def test_each_format_keeps_hostile_names_as_text(recorded):
    assert not export(recorded, "svg").read_text().count("<img")
    titles = [title.text.split("\n")[0] for title
              in ElementTree.parse(export(recorded, "svg")).iter(f"{SVG}title")]
    assert {SHOWN_THREAD, SHOWN_FUNCTION} <= set(titles)

    message = gzip.decompress(export(recorded, "pprof").read_bytes())
    assert SHOWN_THREAD.encode() in message and SHOWN_FUNCTION.encode() in message

    speedscope = json.loads(export(recorded, "speedscope").read_text())
    assert SHOWN_FUNCTION in [frame["name"] for frame in speedscope["shared"]["frames"]]
    assert any(profile["name"].startswith(SHOWN_THREAD) for profile in speedscope["profiles"])

    firefox = json.loads(export(recorded, "firefox").read_text())
    assert SHOWN_FUNCTION in firefox["shared"]["stringArray"]
    assert SHOWN_THREAD in [thread["name"] for thread in firefox["threads"]]


def test_an_empty_selection(recorded):
    assert "Nothing is selected" in "".join(
        ElementTree.parse(export(recorded, "svg", *NOTHING)).getroot().itertext())
    assert b"wall" in gzip.decompress(export(recorded, "pprof", *NOTHING).read_bytes())
    [profile] = json.loads(export(recorded, "speedscope", *NOTHING).read_text())["profiles"]
    assert profile["samples"] == []
    refusal = recorded.run("export", "--format", "firefox", *NOTHING, status=1)
    assert "no time is selected" in refusal.stderr and not refusal.stdout


def pprof(path, *options):
    return run("go", "tool", "pprof", "-symbolize=none", *options, path)


def pprof_top(path, *options):
    """The total, and each function's with its callees."""
    text = pprof(path, "-top", "-nodefraction=0", *options)
    rows = re.findall(r"^ *\S+ +\S+% +\S+% +(\d+)\S* +\S+% +(.*?)(?: \(\S*inline\))?$", text, re.M)
    return (int(re.search(r"of (\d+)\S* total", text)[1]),
            {name: int(value) for value, name in rows})


@pytest.mark.slow
@each_selection
def test_pprof(recorded, filters):
    report, path = everything(recorded, *filters), export(recorded, "pprof", *filters)
    wall, functions = pprof_top(path, "-unit=ns")
    assert wall / 1e9 == close_to(total(report, "wall_s"))
    for name, expected in function_seconds(report).items():
        if name.isprintable() and "\\" not in name:
            assert functions.get(name, 0) / 1e9 == close_to(expected), name
    for state in STATES:
        assert pprof_top(path, "-unit=ns", f"-sample_index={state}")[0] / 1e9 == close_to(
            total(report, f"{state}_s"))

    tags = {tag: {value: float(ns) / 1e9 for ns, value
                  in re.findall(r"([\d.]+)ns \(.*?\): (.*)", rows)}
            for tag, rows in re.findall(r"(\w+): Total \S+\n((?:.+\n)+)",
                                        pprof(path, "-tags", "-unit=ns"))}
    assert tags["thread"]["mixed"] == close_to(total(report, "wall_s", "mixed"))
    for row in report["kinds"]:
        if row["kind"]:
            assert tags["kind"][row["kind"]] == close_to(row["seconds"])
    lock = [row["seconds"] for row in report["objects"] if row["object"] == "ledger_lock"]
    assert lock and tags["object"]["ledger_lock"] == close_to(sum(lock))


@pytest.mark.slow
def test_pprof_has_lines_and_can_be_empty(recorded):
    assert re.search(r" nap mixed\.c:30", pprof(export(recorded, "pprof"), "-raw"))
    assert pprof_top(export(recorded, "pprof", *NOTHING)) == (0, {})


@pytest.mark.root
@pytest.mark.slow
def test_a_real_recording_has_build_ids_and_events(dwell):
    dwell.record("-q", "--sample-on", "page-faults/1", "--", workload("mixed"), 0.3)
    report, path = dwell.report(), export(dwell, "pprof")
    assert pprof_top(path, "-unit=ns")[0] / 1e9 == close_to(total(report, "wall_s"))
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", workload("mixed")))[1]
    assert build_id in pprof(path, "-raw")
    [faults] = [row["total"] for row in report["counters"] if row["name"] == "page-faults"]
    events = ("--event", "page-faults")
    assert pprof_top(export(dwell, "pprof", *events))[0] == close_to(faults, 0.01)
    root = next(ElementTree.parse(export(dwell, "svg", *events)).iter(f"{SVG}title")).text
    assert int(re.search(r"([\d,]+) events", root)[1].replace(",", "")) == close_to(faults, 0.01)


@pytest.mark.readers
@each_selection
def test_speedscope(recorded, browser, filters):
    report, path = everything(recorded, *filters), export(recorded, "speedscope", *filters)
    document = json.loads(path.read_text())
    jsonschema.validate(document, json.loads((SPEEDSCOPE / "file-format-schema.json").read_text()))
    assert [(profile["name"].rsplit(" ", 1)[1], sum(profile["weights"]) / 1e9)
            for profile in document["profiles"]] == [
        (f"{row['tid']})", close_to(row["wall_s"])) for row in report["threads"]]

    loader = recorded.folder / "load.js"
    loader.write_text('speedscope.loadFileFromBase64("a.speedscope.json", '
                      f'"{base64.b64encode(path.read_bytes()).decode()}")')
    browser.get("about:blank")
    browser.get(f"{(SPEEDSCOPE / 'index.html').resolve().as_uri()}"
                f"#localProfilePath={loader}&view=sandwich")
    text = wait_until(lambda: "[blocked: " in (shown := browser.one("body").text) and shown,
                      "speedscope shows its table")
    browser.check_log()
    tid = report["threads"][0]["tid"]
    assert f"(tid {tid})" in text
    shown = {kind: seconds(time)
             for time, kind in re.findall(r"^(\S+) \(.*\n\[blocked: (.*)\]", text, re.M)}
    kinds = recorded.report("--thread", str(tid), *filters)["kinds"]
    expected = {row["kind"]: row["seconds"] for row in kinds}
    assert shown and shown == {kind: rounded(expected[kind]) for kind in shown}


@contextmanager
def firefox_profiler(path):
    """Gives a function that asks it. The profile says that it needs no symbol server."""
    assert json.loads(path.read_text())["meta"]["symbolicated"] is True
    with tempfile.TemporaryDirectory() as sessions:  # short enough for a socket's path
        def command(*words):
            return subprocess.run([new_node(), PROFILER_CLI, *words, "--session", "test"],
                                  env={**os.environ, "PROFILER_CLI_SESSION_DIR": sessions},
                                  capture_output=True, text=True, timeout=120)

        def ask(*words):
            result = command(*words, "--json")
            assert result.returncode == 0, result.stderr
            return json.loads(result.stdout)

        loading = command("load", path)
        try:
            if loading.returncode:  # it waits only 0.5 s for its daemon, which goes on starting
                assert "still starting" in loading.stderr
                wait_until(lambda: command("status").returncode == 0, "the profile is loaded")
            yield ask
        finally:
            command("stop")


@pytest.mark.readers
@each_selection
def test_firefox(recorded, filters):
    report, path = everything(recorded, *filters), export(recorded, "firefox", *filters)
    document = json.loads(path.read_text())
    assert [(thread["tid"], sum(thread["samples"]["weight"]) / 1e3)
            for thread in document["threads"]] == [
        (row["tid"], close_to(row["wall_s"])) for row in report["threads"]]
    if not filters:
        assert sum(sum(counter["samples"]["count"]) for counter in document["counters"]
                   if counter["name"] == "page-faults") == close_to(report["counters"][0]["total"])

    tid = next(row["tid"] for row in report["threads"] if row["name"] == "mixed")
    handle = f"t-{[thread['tid'] for thread in document['threads']].index(tid)}"
    report = recorded.report("--thread", str(tid), *filters)
    with firefox_profiler(path) as ask:
        samples = ask("thread", "samples", "--include-idle", "--thread", handle)
        markers = ask("thread", "markers", "--search", "ledger_lock", "--thread", handle)
        marker = ask("marker", "info", next(
            row for row in markers["byType"] if row["markerName"] == "lock"
        )["topMarkers"][0]["handle"])
    breakdown = samples["categoryBreakdown"]
    assert breakdown["totalSamples"] / 1e3 == close_to(total(report, "wall_s"))
    shown = {row["name"]: row["samples"] / 1e3 for row in breakdown["categories"]}
    assert shown.get("running", 0) == close_to(total(report, "running_s"))
    for row in report["kinds"]:
        if row["kind"]:
            assert shown[row["kind"]] == close_to(row["seconds"])
    fields = {field["label"]: field["formattedValue"] for field in marker["fields"]}
    assert fields["Object"] == "ledger_lock" and "bookkeeper" in fields["Ended by"]


@pytest.mark.slow
@each_selection
def test_svg(recorded, browser, filters):
    report, path = everything(recorded, *filters), export(recorded, "svg", *filters)
    run("xmllint", "--noout", "--nonet", path)
    browser.get(path.as_uri())
    browser.check_log()
    assert not browser.all("script, img, parsererror")
    boxes = browser.execute_script("""return [...document.querySelectorAll('.frame')].map(
        box => [box.querySelector('title').textContent,
                box.querySelector('rect').getBoundingClientRect().width])""")
    (root, whole), wall = boxes[0], total(report, "wall_s")
    assert seconds(root) == rounded(wall)
    naps = [(title, width) for title, width in boxes if title.startswith("nap\n")]
    expected = function_seconds(report)["nap"]
    assert sum(seconds(title) for title, _ in naps) == rounded(expected)
    assert sum(width for _, width in naps) == pytest.approx(whole * expected / wall, abs=1)

    theme = (ROOT / "web/style.css").read_text()
    legend = {key.text.split()[0]: key for key in browser.all(".key")}
    for kind in ("network", "lock", "sleep", "pipe"):
        [row] = [row for row in report["kinds"] if row["kind"] == kind]
        assert seconds(legend[kind].text) == rounded(row["seconds"])
    for name, key in legend.items():
        colour = key.find_element("tag name", "rect").get_dom_attribute("fill")
        assert f"--{name}: {colour};" in theme


@pytest.mark.slow
@each_selection
def test_folded(recorded, filters):
    graph = run("perl", FLAMEGRAPH, "--countname", "us", export(recorded, "folded", *filters))
    microseconds = re.search(r">all \(([\d,]+) us", graph)[1].replace(",", "")
    assert int(microseconds) / 1e6 == close_to(total(recorded.report(*filters), "wall_s"))
