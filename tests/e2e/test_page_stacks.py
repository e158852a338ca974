"""The page's flame graph, call tree, functions and waits, in Chromium, against the report."""
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from selenium.webdriver import ActionChains, Keys

from harness import STATES, Dwell
from plays import POLLED, mixed as mixed_script, word

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=alert(1)>"
FLAME_ROW = 22
UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
FILTERS = [({}, ()),
           ({"activities": "lock,sleep"}, ("--kind", "lock", "--kind", "sleep")),
           ({"threads": 0, "from": 1e8, "to": 4e8},
            ("--thread", "mixed", "--from", 0.1, "--to", 0.4))]


def viewed(dwell, script):
    dwell.play(script)
    dwell.run("view", "-o", "page.html")
    return dwell


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return viewed(Dwell(tmp_path_factory.mktemp("mixed")), mixed_script(10))


def show(browser, dwell, tab, state=None):
    page = dwell.folder / "page.html"
    if browser.current_url.startswith(page.as_uri()):
        browser.go(tab, state)
    else:
        browser.open(page, urlencode({"tab": tab, **(state or {})}))


def seconds(text):
    match = re.search(r"([\d.]+) (s|ms|µs|ns)\b", text)
    return float(match[1]) * UNITS[match[2]] if match else 0


def about(value, rel=0.005):
    return pytest.approx(value, rel=rel, abs=2e-6)


def rows(browser, panel):
    """The rows that are built, each as its cells' text by column."""
    return browser.execute_script("""
        const keys = [...arguments[0].querySelectorAll("th")].map((head) => head.dataset.key);
        return [...arguments[0].querySelectorAll("tbody tr")].map((row) =>
          Object.fromEntries(keys.map((key, at) => [key, row.cells[at].textContent])));
        """, browser.one(f"#{panel}"))


def click(browser, selector):
    browser.one(selector).click()
    browser.settle()


def press(browser, selector, *keys):
    browser.one(selector).send_keys(*keys)
    browser.settle()


def point_at(browser, depth):
    """Moves to the left end of a row of the flame graph."""
    box = browser.one("#flame canvas").rect
    actions = ActionChains(browser, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(
        int(box["x"] + 3), int(box["y"] + (depth + 0.5) * FLAME_ROW))
    return actions


def pointed(browser):
    return browser.one("#flame .pointed strong").text, seconds(browser.one(".pointed span").text)


def chosen(browser, panel, selector=".name"):
    return browser.one(f"#{panel} tr[aria-selected=true] {selector}").text


def functions(dwell, *filters):
    return {row["name"]: row for row in dwell.report("--limit", 0, *filters)["functions"]}


@pytest.mark.parametrize("state, filters", FILTERS)
def test_the_numbers_are_the_reports(browser, mixed, state, filters):
    report = mixed.report("--limit", 0, *filters)
    known = {row["name"]: row for row in report["functions"]}
    show(browser, mixed, "functions", {**state, "functions.sort": "total"})
    shown = rows(browser, "functions")
    assert len(shown) > 15
    for row in shown:
        for key in ("total", "self", *STATES):
            assert seconds(row[key]) == about(known[row["name"]][f"{key}_s"]), (row, key)

    browser.go("flame", {**state, "search": "TAKE_LO"})
    assert pointed(browser) == ("all", about(sum(row["wall_s"] for row in report["threads"])))
    assert seconds(browser.one("#flame .matched").text) == about(known["take_lock"]["total_s"])

    browser.go("waits", state)
    shown = {(row["object"], row["kind"].strip()): row for row in rows(browser, "waits")}
    exact = [row for row in report["objects"] if row["kind"] in ("lock", "sleep", "network")
             and not row["estimated"]]
    assert exact
    for wait in exact:
        name = wait["object"] or ("no object" if wait["kind"] == "sleep" else "object unknown")
        row = shown[name, f"{wait['kind']} {wait['operation'] or ''}".strip()]
        assert seconds(row["time"]) == about(wait["seconds"])
        assert int(row["count"]) == wait["count"]
        assert seconds(row["longest"]) == about(wait["longest_s"])
        for key in ("median", "p99"):  # the report's come from bins
            assert seconds(row[key]) == about(wait[f"{key}_s"], 0.07)


def test_the_flame_graph_follows_the_pointer_and_the_keys(browser, mixed):
    known = functions(mixed, "--thread", "mixed")
    show(browser, mixed, "flame", {"threads": 0})
    point_at(browser, 4).perform()
    name, total, *_ = browser.one("#tooltip").text.splitlines()
    assert (name, seconds(total)) == ("main", about(known["main"]["total_s"]))
    assert {"running", "lock", "sleep"} <= set(browser.one("#tooltip").text.split())

    point_at(browser, 5).click().perform()
    browser.settle()
    widest = pointed(browser)
    assert widest[1] == about(known[widest[0]]["total_s"])
    browser.open(mixed.folder / "page.html", urlsplit(browser.current_url).fragment)
    assert pointed(browser) == widest
    press(browser, ".graph", Keys.ESCAPE)
    assert pointed(browser)[0] == "all" and "flame.zoom" not in browser.state()

    press(browser, ".graph", *[Keys.DOWN] * 5, Keys.RIGHT, Keys.ENTER)
    second = pointed(browser)
    assert second[0] != widest[0] and second[1] == about(known[second[0]]["total_s"])
    click(browser, "#flame [name=reset]")
    browser.back()
    assert pointed(browser) == second

    click(browser, "#flame [name=inverted]")
    press(browser, ".graph", Keys.DOWN)
    hottest = max(known.values(), key=lambda row: row["self_s"])
    assert pointed(browser) == (hottest["name"], about(hottest["self_s"]))
    click(browser, "#flame [name=byThread]")
    press(browser, ".graph", Keys.DOWN)
    assert re.fullmatch(r"mixed \d+", pointed(browser)[0])


def test_kernel_frames_can_be_hidden(browser, mixed):
    show(browser, mixed, "flame", {"activities": "lock"})
    press(browser, ".graph", Keys.DOWN * 30)
    assert pointed(browser)[0].endswith("_[k]")
    click(browser, "#flame [name=hideKernel]")
    press(browser, ".graph", Keys.DOWN * 30)
    assert pointed(browser)[0] == "syscall"


def test_the_tree_opens_on_the_hot_path_and_leads_to_the_flame_graph(browser, mixed):
    known = functions(mixed, "--kind", "lock")
    show(browser, mixed, "tree", {"activities": "lock"})
    path = rows(browser, "tree")
    lock = next(row for row in path if row["name"] == "take_lock")
    assert seconds(lock["total"]) == about(known["take_lock"]["total_s"])

    press(browser, "#calls", Keys.HOME, Keys.RIGHT * path.index(lock), Keys.LEFT)
    assert chosen(browser, "tree") == "take_lock"
    assert len(rows(browser, "tree")) < len(path)
    click(browser, "#tree [aria-selected=true] .twist")
    assert rows(browser, "tree") == path
    press(browser, "#calls", Keys.ENTER)
    assert pointed(browser) == ("take_lock", seconds(lock["total"]))

    browser.go("tree", {"activities": "lock", "tree.inverted": 1})
    top, hottest = rows(browser, "tree")[0], max(known.values(), key=lambda row: row["self_s"])
    assert (top["name"], seconds(top["self"])) == (hottest["name"], about(hottest["self_s"]))


def test_the_functions_sort_and_only_those_in_sight_are_built(browser, mixed):
    names = sorted(functions(mixed), key=str.lower)
    show(browser, mixed, "functions")
    assert len(rows(browser, "functions")) < 45 < len(names)
    click(browser, "#functions [data-key=running] button")
    running = [row["running"] for row in rows(browser, "functions")]
    assert running == sorted(running, key=seconds, reverse=True) and running[0].startswith("~")
    click(browser, "#functions [data-key=name] button")
    press(browser, "#function-rows", Keys.END)
    assert chosen(browser, "functions") == names[-1]
    click(browser, "#functions [aria-selected=true] a")
    assert browser.state().items() >= {"tab": "flame", "search": names[-1]}.items()
    assert "match" in browser.one("#flame .matched").text


@pytest.mark.parametrize("start, end", [(0.1, 0.4), (0.013, 0.171), (0.2501, 0.2532)])
def test_a_range_has_the_reports_time_for_each_function(browser, mixed, start, end):
    show(browser, mixed, "summary", {"from": start * 1e9, "to": end * 1e9})
    shown = browser.execute_script("""
        const [{ readBundle }, { selector }, { State }] = await Promise.all(
          ["bundle", "selection", "state"].map((name) => import(`dwell/${name}.js`)));
        const model = await readBundle();
        const { callName, callPath } = await import("dwell/model.js");
        const sums = {};
        selector(model, new State())().ns.forEach((ns, share) => {
          const path = callPath(model, model.shares.call[share]);
          for (const name of new Set(path.map((call) => callName(model, call)))) {
            sums[name] = (sums[name] ?? 0) + ns / 1e9;
          }
        });
        return sums;""")
    functions = mixed.report("--from", start, "--to", end)["functions"]
    reported = {row["name"]: row["total_s"] for row in functions}
    assert reported
    for name in {*shown, *reported}:  # the page rounds each end of a slice
        assert shown.get(name, 0) == pytest.approx(reported.get(name, 0), rel=1e-3, abs=1e-5), name


def test_only_a_total_that_comes_from_samples_is_marked(browser, mixed):
    show(browser, mixed, "flame", {"activities": "running"})
    assert "~" not in browser.one(".pointed span").text
    browser.go("flame", {"activities": "running", "from": 1e8, "to": 4e8})
    assert browser.one(".pointed span").text.startswith("~")


def test_the_tables_fit_a_narrow_window_and_agree_on_colours(browser, mixed):
    show(browser, mixed, "functions", {"search": "take_lock"})
    assert "lock " in browser.one("#functions .mix").get_attribute("title")
    browser.execute_script("document.body.style.width = '900px'")
    try:
        for tab in ("functions", "tree", "waits"):
            browser.go(tab)
            table = browser.one(f"#{tab} .rows")
            assert table.get_property("scrollWidth") <= table.get_property("clientWidth"), tab
        assert browser.one("#waits [data-key=object]").size["width"] > 100
    finally:
        browser.execute_script("document.body.style.width = ''")


def test_the_search_narrows_the_waits_and_the_timeline_has_its_own(browser, mixed):
    for search in ("LEDGER_L", "take_lock"):
        show(browser, mixed, "waits", {"search": search})
        assert {row["object"] for row in rows(browser, "waits")} == {"ledger_lock"}
    browser.go("waits", {"search": "no such name"})
    assert "No wait here matches" in browser.one("#waits").text
    browser.go("timeline")
    assert not browser.one("#search").is_displayed()
    ActionChains(browser, duration=0).send_keys("/").perform()
    assert browser.switch_to.active_element == browser.one("#timeline [name=find]")


def test_a_wait_has_its_lengths_waiters_and_wakers(browser, mixed):
    report = mixed.report("--object", "ledger_lock", "--kind", "lock", "--longest", 1)
    show(browser, mixed, "waits", {"waits.object": "ledger_lock"})
    assert chosen(browser, "waits", ".object") == "ledger_lock"
    assert "take_lock" in browser.one("#waits .waiters ol").text.split()
    assert "hold_ledger" in browser.one("#waits .wakers ol").text.split()
    assert "bookkeeper" in browser.one("#waits .wakers summary").text
    counts = [int(re.search(r"(\d+) waits", each.get_attribute("aria-label"))[1])
              for each in browser.all("#waits .histogram [role=img]")]
    assert sum(counts) == report["objects"][0]["count"] == 10

    wait = report["longest"][0]
    assert seconds(browser.one("#waits .longest a").text) == about(wait["seconds"])
    target = dict(parse_qsl(urlsplit(browser.one("#waits .longest a").get_attribute("href"))[4]))
    assert (target["tab"], target["timeline.thread"]) == ("timeline", "0")
    assert 0 < int(target["timeline.at"]) / 1e9 - wait["start_s"] < wait["seconds"]

    click(browser, "#waits [data-key=longest] button")
    press(browser, "#objects", Keys.HOME)
    longest = max(row["longest_s"] or 0 for row in mixed.report()["objects"])
    assert seconds(chosen(browser, "waits", "td:last-child")) == about(longest)
    assert browser.one("#waits h2").text.startswith(chosen(browser, "waits", "td"))
    click(browser, "#waits .longest a")
    assert browser.one("#timeline").is_displayed()


def test_an_empty_selection_says_so(browser, mixed):
    show(browser, mixed, "waits", {"activities": "running"})
    assert "No thread was blocked" in browser.one("#waits").text
    for tab in ("flame", "tree", "functions", "waits"):
        browser.go(tab, {"activities": "terminal"})
        assert "No time is selected" in browser.one(f"#{tab}").text


def test_polled_waits_have_no_lengths(browser, dwell):
    show(browser, viewed(dwell, POLLED + mixed_script(2)), "waits")
    assert not {"median", "p99", "longest"} & set(rows(browser, "waits")[0])
    assert "polled" in browser.one("#waits .lengths").text


def test_markup_in_names_recursion_and_idle_threads(browser, dwell):
    function, lock, thread = f"{MARKUP}f", f"{MARKUP}l", MARKUP[:15]
    deep = "main;work;" + f"{word(function)};" * 60 + "contend"
    hold = f"run 1ms {deep}\nwait 18ms {deep};usleep on=sleep by=timer\nrun 1ms {deep}\n"
    wait = f"wait 20ms {deep};pthread_mutex_lock on=lock:{word(lock)} by={{}}:{deep}\n"
    known = functions(viewed(dwell, "".join([
        "process 10 /bin/markup\n",
        f"thread 10 {word(thread)}\nrepeat 5\n{hold}{wait.format(11)}end\n",
        f"thread 11 {word(thread)}\nrepeat 5\n{wait.format(10)}{hold}end\n",
        *(f"thread {tid} parked\nwait 200ms park;sem_wait on=condition:never_posted\n"
          for tid in range(12, 16))])))

    show(browser, dwell, "functions", {"search": "onerror"})
    [row] = rows(browser, "functions")
    assert (row["name"], seconds(row["total"])) == (function, about(known[function]["total_s"]))
    click(browser, "#functions a")
    assert seconds(browser.one("#flame .matched").text) == seconds(row["total"])

    browser.go("flame", {"flame.byThread": 1, "threads": 0})
    for depth, name in ((1, thread), (10, function)):
        point_at(browser, depth).perform()
        assert browser.one("#tooltip strong").text.startswith(name)
        assert not browser.all("img")
    press(browser, ".graph", Keys.DOWN * 36)
    assert pointed(browser)[0] == function and browser.one(".graph").get_property("scrollTop") > 0

    browser.go("tree", {"threads": 0})
    assert function in [row["name"] for row in rows(browser, "tree")]
    browser.go("waits", {"waits.object": lock})
    assert chosen(browser, "waits", ".object") == lock
    for part in ("waiters", "wakers"):
        text = browser.one(f"#waits .{part}").text
        assert f"{thread} " in text and function in text
    first, *others = rows(browser, "waits")
    parked = next(row for row in others if row["object"] == "never_posted")
    assert seconds(parked["time"]) > seconds(first["time"]) > seconds(parked["busy"])
    assert not browser.all("img")
