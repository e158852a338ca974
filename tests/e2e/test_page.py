"""The page of `dwell view` in Chromium: its frame and its summary."""
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from selenium.webdriver import ActionChains, Keys

from harness import Dwell, total, wait_until, workload
from plays import mixed as mixed_script, word

pytestmark = pytest.mark.slow

TABS = ["summary", "flame", "tree", "functions", "timeline", "waits", "requests"]
UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
MARKUP = "</script><img src=x onerror=window.ran=1>"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("page"))
    dwell.play(mixed_script(20))
    dwell.page = dwell.folder / "page.html"
    dwell.run("view", "-o", dwell.page)
    return dwell


def seconds(text):
    number, unit = re.search(r"([\d.]+) (\S?s)\b", text).groups()
    return float(number) * UNITS[unit]


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)


def findings(browser):
    """The first group's seconds, by activity and function."""
    columns = (texts(browser, f"#summary .group:first-of-type .finding {cell}")
               for cell in (".activity", ".name", ".time"))
    return {(activity, name): seconds(time) for activity, name, time in zip(*columns)}


def thread_seconds(browser):
    return sum(map(seconds, texts(browser, "#summary .total")))


def click(browser, selector):
    browser.one(selector).click()
    browser.settle()


def press(browser, *keys):
    ActionChains(browser, duration=0).send_keys(*keys).perform()
    browser.settle()


def shown_tab(browser):
    return browser.one("main > section:not([hidden])").get_attribute("id")


def test_it_opens_on_the_findings_of_the_report(browser, mixed):
    browser.open(mixed.page)
    report, shown = mixed.report("--thread", "mixed", "--limit", 0), findings(browser)
    for kind, name in ("network", "fetch_reply"), ("lock", "take_lock"), ("sleep", "nap"):
        rows = mixed.report("--thread", "mixed", "--kind", kind, "--function", name)
        assert shown[kind, name] == pytest.approx(total(rows, "blocked_s"), rel=0.005)
    whole = sum(total(report, f"{state}_s") for state in ("running", "runnable", "blocked"))
    assert seconds(texts(browser, "#summary .total")[0]) == pytest.approx(whole, rel=0.005)
    running = float(texts(browser, "#summary .states")[0].split("%")[0].lstrip("<>"))
    assert running == pytest.approx(100 * total(report, "running_s") / whole, abs=0.5)
    assert {"released by bookkeeper in hold_ledger", "tcp 127.0.0.1:7000",
            "woken by producer, which was sleeping in make_goods"} <= set(
        texts(browser, "#summary .note"))
    assert browser.one("header h1").text.endswith("mixed 20")
    assert "bpf engine" in browser.one("#facts").text
    assert "†" not in browser.one("#summary").text


def test_a_finding_leads_to_its_detail_and_back(browser, mixed):
    browser.open(mixed.page)
    row = "#summary .group:first-of-type .finding:has([title=take_lock])"
    for link, wanted in [
        (".name", {"tab": "flame", "activities": "lock", "search": "take_lock", "threads": "0"}),
        ("[href*='tab=waits']", {"tab": "waits", "waits.object": "ledger_lock"}),
        ("[href*='tab=timeline']", {"tab": "timeline", "timeline.thread": "0"}),
    ]:
        keys = dict(parse_qsl(urlsplit(browser.one(f"{row} {link}").get_attribute("href"))[4]))
        assert wanted.items() <= keys.items()
        click(browser, f"{row} {link}")
        assert shown_tab(browser) == wanted["tab"]
        browser.back()
        assert (shown_tab(browser), browser.state()) == ("summary", {})
    at = int(keys["timeline.at"]) / 1e9
    moment = mixed.report("--thread", "mixed", "--kind", "lock", "--from", f"{at - 1e-4:.6f}",
                          "--to", f"{at + 1e-4:.6f}")
    assert total(moment, "blocked_s") > 1e-4


def test_a_dragged_range_filters_the_summary_and_can_be_pasted(browser, mixed):
    browser.open(mixed.page)
    strip = browser.one("#strip")
    quarter = strip.size["width"] // 4
    (ActionChains(browser, duration=0).move_to_element_with_offset(strip, quarter, 0)
     .click_and_hold().move_by_offset(-2 * quarter, 0).release().perform())
    browser.settle()
    start, end = (int(browser.state()[key]) / 1e9 for key in ("from", "to"))
    duration = mixed.report()["duration_s"]
    assert (start, end) == pytest.approx((duration / 4, 3 * duration / 4), rel=0.02)
    report = mixed.report("--thread", "mixed", "--kind", "network", "--function", "fetch_reply",
                          "--from", start, "--to", end)
    shown = findings(browser)
    assert shown["network", "fetch_reply"] == pytest.approx(total(report, "blocked_s"), rel=0.005)
    assert all(note.endswith("†") for note in texts(browser, "#summary .note"))

    browser.open(mixed.page, urlsplit(browser.current_url).fragment)
    assert findings(browser) == shown
    click(browser, "#range")
    assert browser.state() == {} and findings(browser) != shown


def test_the_legend_and_the_thread_picker_filter(browser, mixed):
    browser.open(mixed.page)
    click(browser, "#legend [value=lock]")
    click(browser, "#legend [value=sleep]")
    assert {activity for activity, _ in findings(browser)} == {"lock", "sleep"}
    report = mixed.report("--kind", "lock", "--kind", "sleep")
    assert thread_seconds(browser) == pytest.approx(total(report, "blocked_s"), rel=0.005)
    click(browser, "#legend [value=lock]")
    click(browser, "#threads")
    click(browser, "#thread-picker [title^=server] input")
    report = mixed.report("--kind", "sleep", "--thread", "server")
    assert thread_seconds(browser) == pytest.approx(total(report, "blocked_s"), rel=0.005)
    assert "1 of 4" in browser.one("#threads").text


def test_keys_alone_are_enough(browser, mixed):
    browser.open(mixed.page)
    press(browser, "t", "bookk", Keys.ENTER)
    assert texts(browser, "#summary h2") == ["Thread bookkeeper"]
    press(browser, Keys.ESCAPE, Keys.ESCAPE)
    assert browser.switch_to.active_element == browser.one("#threads")
    press(browser, "g", "+", Keys.RIGHT)
    duration = mixed.report()["duration_s"]
    assert int(browser.state()["from"]) / 1e9 == pytest.approx(3 / 8 * duration, rel=0.005)
    press(browser, "x", "2", Keys.RIGHT)
    assert browser.state() == {"tab": "tree"}
    press(browser, "1", "?")
    assert "Clear the filters" in browser.one("#help").text
    press(browser, Keys.ESCAPE, "/", "fetch_r")
    assert set(texts(browser, "#summary .found .name")) == {"fetch_reply"}
    assert browser.state()["search"] == "fetch_r"


def test_the_theme_follows_the_system_until_it_is_switched(browser, mixed):
    def is_dark():
        return int(re.search(r"\d+", browser.one("body").value_of_css_property(
            "background-color"))[0]) < 128

    browser.open(mixed.page)
    assert not is_dark()
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                            {"features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    try:
        wait_until(is_dark, "the page is dark")
        click(browser, "#theme")
        assert not is_dark() and browser.state() == {"theme": "light"}
    finally:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_a_hostile_fragment_breaks_nothing(browser, mixed):
    browser.open(mixed.page)
    whole = findings(browser)
    browser.open(mixed.page, "tab=__proto__&threads=-1,1e9,length,0.5&activities=constructor,%"
                 f"&from=9e99&to=-4&theme=x&search=([{MARKUP}&flame.zoom=NaN&waits.object=%00"
                 "&timeline.at=1e308&timeline.thread=-7")
    assert findings(browser) == whole
    for number, tab in enumerate(TABS, 1):
        press(browser, str(number))
        assert shown_tab(browser) == tab


def test_names_stay_text_and_nothing_is_fetched(browser, dwell, tmp_path):
    dwell.play(f"""process 10 /bin/renamed {word(MARKUP)}
        thread 10 {word(MARKUP[:15])}
        run 1ms main
        wait 200ms main;{word(MARKUP)};nanosleep on=sleep by=timer""")
    dwell.run("view", "--state", "blocked", "--to", "0.15", "-o", "page.html")
    page = tmp_path / "page.html"
    assert "<img" not in page.read_text()
    browser.open(page)
    assert MARKUP in browser.one("header h1").text and MARKUP in browser.title
    assert ("sleep", MARKUP) in findings(browser)
    caveats = browser.one("#summary .caveats").text
    assert "--state blocked" in caveats and "0.000 s to 0.150 s" in caveats
    click(browser, "#threads")
    assert texts(browser, "#thread-picker bdi")[0] == MARKUP[:15]
    press(browser, Keys.ESCAPE)
    for number in range(len(TABS)):
        press(browser, str(number + 1))
    assert browser.execute_script("""return [window.ran, document.images.length,
        performance.getEntriesByType("resource").length]""") == [None, 0, 0]
    # The page's policy refuses a request before it is made, and that is logged as an error.
    browser.execute_async_script("fetch('data:,').catch(() => {}).then(arguments[0])")
    with pytest.raises(AssertionError, match="Content Security Policy"):
        browser.check_log()


def test_a_page_that_is_cut_short_says_so(browser, mixed, tmp_path):
    page = tmp_path / "short.html"
    page.write_bytes(mixed.page.read_bytes()[:-500])
    browser.get(page.as_uri())
    wait_until(lambda: browser.all("[role=alert]"), "the page gives up")
    assert "damaged or cut short" in browser.one("main").text
    browser.get_log("browser")


@pytest.mark.root
def test_a_real_recording_shows_in_every_tab(browser, dwell):
    dwell.record("-q", "-e", "page-faults", "--", workload("mixed"), 0.3)
    dwell.run("view", "-o", "page.html")
    browser.open(dwell.folder / "page.html")
    assert thread_seconds(browser) == pytest.approx(total(dwell.report(), "wall_s"), rel=0.005)
    for tab in browser.all("[role=tab]"):
        tab.click()
        browser.settle()
        assert shown_tab(browser) == tab.get_attribute("aria-controls")
