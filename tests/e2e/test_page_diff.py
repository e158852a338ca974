"""The pages of diff and sweep in Chromium, against the JSON of the same commands."""
import json
import re
import shutil
import statistics

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

from harness import Dwell, wait_until
from plays import word
from test_page import MARKUP, UNITS, texts
from test_page_stacks import FLAME_ROW, click, point_at

RUNS = 6
CHANGED, SAME = "a=" + MARKUP.partition(">")[2], "b=same"
MORE, GREY = [194, 65, 12], [219, 221, 225]


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """Two sweeps. In one cell a short sleep gives way to a long one; the other has only noise."""
    dwell = Dwell(tmp_path_factory.mktemp("compared"))
    for side, name, nap_us in ("old", "doze", 20_000), ("new", MARKUP, 200_000):
        for cell in CHANGED, SAME:
            (dwell.folder / side / cell).mkdir(parents=True)
        for run in range(RUNS):
            dwell.play(f"""process 10 /bin/napper {word(name)}
                thread 10 {word(name[:15])}
                run {1000 + 70 * (run % 3)}us main count:page-faults={60 + run}
                wait {nap_us + 130 * run}us main;{word(name)};nanosleep on=sleep by=timer
                run 1ms main""", f"{side}/{CHANGED}/{run}.rec")
    for side, first in ("old", 0), ("new", 1):
        for run in range(first, first + RUNS - 1):
            shutil.copy(dwell.folder / "new" / CHANGED / f"{run}.rec", dwell.folder / side / SAME)
    dwell.page = dwell.folder / "diff.html"
    dwell.cells = json.loads(dwell.run("diff", "--json", "-o", dwell.page, "old", "new").stdout)[
        "cells"]
    return dwell


def amounts(text):
    """Each time, as seconds, or count."""
    return [float(number.replace(",", "").replace("−", "-")) * UNITS.get(unit, 1)
            for number, unit in re.findall(r"(−?\d[\d.,]*)(?: (\S?s)\b)?", text)]


def about(values, is_time=True):
    return pytest.approx(values, rel=0.006, abs=1e-9 if is_time else 0.51)


def rows(browser, selector):
    return browser.execute_script("""return [...document.querySelectorAll(arguments[0] +
        " tbody tr")].map((row) => [...row.cells].map((cell) => cell.textContent))""", selector)


def choose(browser, name, index):
    Select(browser.one(f"select[name='{name}']")).select_by_index(index)
    browser.settle()


def left_colours(browser):
    """Of the flame graph's rows, down to the last."""
    pixels = browser.execute_script("""const canvas = document.querySelector("#flame canvas");
        return Array.from({length: 30}, (_, row) => [...canvas.getContext("2d").getImageData(
            1, row * arguments[0] + 2, 1, 1).data])""", FLAME_ROW)
    return [pixel[:3] for pixel in pixels if pixel[3]]


def assert_nothing_ran(browser):
    assert browser.execute_script("return [window.ran, document.images.length]") == [None, 0]


def test_it_opens_on_the_answer_of_the_json(browser, compared):
    browser.open(compared.page, "theme=light")
    diff = compared.cells[0]
    elapsed = diff["totals"][0]
    assert amounts(browser.one(".verdict").text)[0] == about(
        elapsed["after_s"] - elapsed["before_s"])
    for table in "totals", "changes", "switches", "objects":
        wanted = diff[table] + (diff["counters"] if table == "totals" else [])
        wanted = sorted(wanted, key=lambda row: table != "totals" and not row["significant"])
        shown = rows(browser, f"#answer .{table}")
        assert len(shown) == len(wanted)
        for (mark, name, before, after, _, _, interval, _), row in zip(shown, wanted):
            unit = "_s" if "before_s" in row else ""
            assert name.startswith(row.get("name") or row.get("function") or row["object"])
            assert (mark == "*") == bool(row["significant"])
            figures = [row[key + unit] for key in ("before", "after", "low", "high")]
            assert amounts(f"{before} {after} {interval}") == about(
                [figure for figure in figures if figure is not None], bool(unit))
    assert len(browser.all(".cause")) == len(diff["causes"])
    assert MARKUP in texts(browser, "#answer .changes .more a")
    assert "<img" not in compared.page.read_text()
    assert_nothing_ran(browser)


@pytest.mark.slow
def test_real_runs_show_how_their_conditions_differ(browser, dwell):
    for name, argument in ("old.rec", "plain"), ("new.rec", MARKUP):
        dwell.record("-q", "--engine", "proc", "-o", name, "--args", "sh", "-c", "sleep 0.1",
                     argument)
    diff = json.loads(dwell.run("diff", "--json", "-o", "diff.html", "old.rec", "new.rec").stdout)
    browser.open(dwell.folder / "diff.html")
    shown = rows(browser, "#answer .environment")
    assert shown == [
        [row["key"], *("(not set)" if row[side] is None else row[side] or "(empty)"
                       for side in ("before", "after"))] for row in diff["environment"]]
    assert any(MARKUP in value for row in shown for value in row)
    assert_nothing_ran(browser)


@pytest.mark.slow
def test_the_flame_graph_has_the_means_and_colours_what_was_found(browser, compared):
    diff = compared.cells[0]
    totals = {row["name"]: row for row in diff["totals"]}
    found = next(row for row in diff["changes"]
                 if (row["function"], row["state"]) == (MARKUP, "blocked"))
    browser.open(compared.page, "theme=light")
    click(browser, "#answer .changes .more a")
    assert browser.one("#search").get_attribute("value") == MARKUP
    click(browser, "#legend [value=blocked]")
    assert amounts(browser.one(".matched").text)[:2] == about([0, found["after_s"]])
    assert amounts(browser.one(".pointed span").text)[:2] == about(
        [totals["blocked"]["before_s"], totals["blocked"]["after_s"]])
    assert left_colours(browser).count(MORE) == 1
    point_at(browser, left_colours(browser).index(MORE)).perform()
    assert texts(browser, "#tooltip strong") == [MARKUP]
    assert "significant" in browser.one("#tooltip").text
    ActionChains(browser).click().perform()
    browser.settle()
    assert texts(browser, ".pointed strong") == [MARKUP]
    assert_nothing_ran(browser)

    assert "only A has" in browser.one("[name=unseen]").text
    browser.go("flame", {"theme": "light", "activities": "blocked"})
    choose(browser, "flame.widths", 1)
    assert MORE not in left_colours(browser)
    assert amounts(browser.one("[name=unseen]").text)[0] >= 0.99 * found["after_s"]
    choose(browser, "flame.widths", 0)
    click(browser, "[name=inverted]")
    point_at(browser, 1).perform()
    assert "nanosleep" in browser.one("#tooltip strong").text

    Select(browser.one("select[name=cell]")).select_by_index(1)
    wait_until(lambda: SAME in browser.title, "the other cell shows")
    browser.settle()
    before, after, change, _ = amounts(browser.one(".pointed span").text)
    assert change != 0 and before > 0.1
    assert {tuple(colour) for colour in left_colours(browser)} == {tuple(GREY)}


@pytest.mark.slow
def test_the_median_runs_pan_and_zoom_together(browser, compared):
    def views():
        return [[float(canvas.get_attribute(f"data-{end}")) / 1e9 for end in ("from", "to")]
                for canvas in browser.all("#timeline canvas")]

    browser.open(compared.page, "tab=timeline")
    lengths = []
    for side, heading in zip(("before", "after"), texts(browser, ".side h2 bdi"), strict=True):
        runs = {run["path"]: run["elapsed_s"] for run in compared.cells[0][side]["runs"]}
        assert runs[heading] == statistics.median_low(runs.values())
        lengths.append(runs[heading])
    assert views() == [about([0, max(lengths)])] * 2
    click(browser, ".side:first-child [name=in]")
    assert views() == [about([max(lengths) / 4, max(lengths) * 3 / 4])] * 2
    browser.one(".side:last-child .timeline-rows").send_keys("d")
    browser.settle()
    upper, lower = views()
    assert upper == lower and upper[0] > 0.26 * max(lengths)
    browser.go("timeline", {"b.timeline.thread": 0})
    assert [pane.is_displayed() for pane in browser.all(".timeline-details")] == [False, True]
    assert MARKUP[:15] in browser.one(".side:last-child .timeline-details").text
    assert_nothing_ran(browser)


@pytest.mark.slow
def test_the_page_of_a_sweep_plots_its_json(browser, dwell):
    def attributes(selector, name):
        return [float(mark.get_attribute(name)) for mark in browser.all(selector)]

    dwell.run("sweep", "-o", "runs", "--engine", "proc", "--runs", 2, "--warmup", 0, "-L", "word",
              f"plain,{MARKUP}", "-L", "nap", "0.01,0.06", "--", "sh", "-c",
              'sleep "$1"; [ "$1$2" != 0.06plain ]', "sh", "{nap}", "{word}", status=None)
    cells = json.loads((dwell.folder / "runs/results.json").read_text())["cells"]
    runs = [run for cell in cells for run in cell["runs"]]
    good = [run for run in runs if not run["failed"]]
    assert (len(runs), len(good)) == (8, 6)
    browser.open(dwell.folder / "runs/index.html")
    for (name, nap, count, elapsed, *_), cell in zip(rows(browser, ".results"), cells, strict=True):
        assert {"word": name, "nap": nap} == cell["parameters"]
        if (name, nap) == ("plain", "0.06"):
            assert (count, elapsed) == ("0 (2 failed)", "–")
        else:
            summary = cell["summary"]["elapsed_s"]
            assert amounts(elapsed) == about([summary["mean"], summary["stddev"]])

    zero, step = attributes(".by-cell text", "x")[:2]
    scale = amounts(texts(browser, ".by-cell text")[1])[0] / (step - zero)
    assert [(x - zero) * scale for x in attributes(".by-cell .run", "cx")] == about(
        [run["elapsed_s"] for run in good])
    places = attributes(".in-order .run", "cx")
    assert [run["order"] for _, run in sorted(zip(places, good))] == sorted(
        run["order"] for run in good)
    for selector, marks in {".by-cell .failed": 2, ".in-order .failed": 2, ".by-cell .mean": 3,
                            ".against .point": 3, ".against .plot .line": 2,
                            ".troubles tbody tr": 2}.items():
        assert len(browser.all(selector)) == marks, selector
    widths = attributes(".by-state rect.blocked", "width")
    blocked = [(cell["summary"]["blocked_s"] or {}).get("mean") or 0 for cell in cells]
    assert [width / max(widths) for width in widths] == about([s / max(blocked) for s in blocked])

    choose(browser, "measure", 1)
    ActionChains(browser).move_to_element(browser.all(".by-cell .run")[-1]).perform()
    assert MARKUP in browser.one("#tooltip").text
    assert amounts(texts(browser, "#tooltip div")[0]) == about([good[-1]["running_s"]])
    assert_nothing_ran(browser)
