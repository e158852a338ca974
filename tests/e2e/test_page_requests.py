"""The page's requests in Chromium, against the script and `dwell requests --json`."""
import json
import math

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from harness import Dwell
from plays import word
from test_page import MARKUP, click, seconds, shown_tab, texts

pytestmark = pytest.mark.slow

FAST = """
repeat 200
  wait 1ms serve;recv on=network:10.0.0.9:5000 side=inbound by=network
  request 127.0.0.1:8080
  run 1ms serve;render
  reply
end
wait 1ms serve;recv on=network:10.0.0.9:5000 side=inbound by=network
request 127.0.0.1:8080
"""
# 600 requests of 1 ms. One more waits 40 ms for a lock, and another 60 ms for three calls.
SERVER = f"""
process 10 /bin/shop
thread 10 worker
{FAST}
wait 40ms serve;look_up;pthread_mutex_lock on=lock:table by=11:compactor;{word(MARKUP)}
run 1ms serve;render
reply
{FAST}
repeat 3
  call 10.0.0.7:5432 conn=99
  wait 20ms serve;load_account;recv on=network:10.0.0.7:5432 side=outbound awaits=thread by=network
  result conn=99
end
run 1ms serve;render
reply
{FAST.rpartition("wait")[0]}
wait 1ms serve;recv on=network:10.0.0.9:5000 side=inbound by=network
thread 11 compactor
wait 400ms compactor;nanosleep on=sleep by=timer
run 41ms compactor;{word(MARKUP)} cpu=1
wait 800ms compactor;nanosleep on=sleep by=timer
"""


def viewed(dwell, script):
    dwell.play(script)
    dwell.page = dwell.folder / "page.html"
    dwell.run("view", "-o", dwell.page)
    return dwell


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return viewed(Dwell(tmp_path_factory.mktemp("server")), SERVER)


def about(value):
    return pytest.approx(value, rel=0.005)


def figures(browser, panel="#requests"):
    count, *times = texts(browser, f"{panel} .figures b")
    return [int(count.replace(",", "")), *map(seconds, times)]


def reported(service):
    return about([service[key] for key in ("count", "median_s", "p99_s", "longest_s")])


def causes(browser, column, panel="#requests"):
    """The seconds for each request, by function."""
    times = texts(browser, f"{panel} .causes td.{column} span")
    return {site: seconds(time) for site, time
            in zip(texts(browser, f"{panel} .causes .cause"), times) if time != "–"}


def listed(browser):
    return [seconds(text) for text in texts(browser, "#request-rows td:first-child")]


def point(browser, actions, across, latency_s):
    canvas = browser.one(".heat-map canvas")
    left, right, top, bottom, low, high = (float(canvas.get_attribute(f"data-{name}")) for name in (
        "left", "right", "top", "bottom", "low-ns", "high-ns"))
    up = math.log(latency_s * 1e9 / low) / math.log(high / low)
    actions.w3c_actions.pointer_action.move_to_location(
        int(canvas.rect["x"] + left + across * (right - left)),
        int(canvas.rect["y"] + bottom - up * (bottom - top)))
    return actions


def press(browser, selector, *keys):
    for key in keys:
        browser.one(selector).send_keys(key)
        browser.settle()


def test_the_summary_and_the_tab_have_the_figures_of_the_command(browser, server):
    answer = json.loads(server.run("requests", "--json").stdout)
    service = answer["services"][0]
    browser.open(server.page)
    assert browser.one("#summary :is(.service, .group) h2").text == service["address"]
    for panel in "#summary", "#requests":
        assert figures(browser, panel) == reported(service) == [602, 0.001, 0.001, 0.061]
        assert texts(browser, f"{panel} th.picked b")[0].startswith("2 slow")
        for column, half in ("picked", service["slow"]), ("rest", service["typical"]):
            assert causes(browser, column, panel) == about(
                {(row["wait"] or row)["function"]: row["seconds"] / half["count"]
                 for row in half["path"]})
        assert causes(browser, "picked", panel) == about(
            {"load_account": 0.03, "look_up": 0.02, "render": 0.001})
        assert f"held by compactor, which was running in {MARKUP}" in browser.one(panel).text
        if panel == "#summary":
            click(browser, "#summary .service header a")
    assert browser.execute_script("return [window.ran, document.images.length]") == [None, 0]

    Select(browser.one("[name=service]")).select_by_visible_text("tcp 10.0.0.7:5432")
    browser.settle()
    assert figures(browser) == reported(answer["calls"][0]) == [3, 0.02, 0.02, 0.02]
    browser.go("requests", {"from": 6e8, "to": 1e9})
    assert figures(browser) == reported(json.loads(
        server.run("requests", "--json", "--from", 0.6, "--to", 1).stdout)["services"][0])


def test_a_brush_selects_requests_and_can_be_pasted(browser, server):
    browser.open(server.page, "tab=requests")
    drag = point(browser, ActionChains(browser, duration=0), 0.2, 0.07).click_and_hold()
    point(browser, drag, 0.5, 0.01).release().perform()
    browser.settle()
    for _ in "dragged", "pasted":
        assert listed(browser) == about([0.041])
        assert texts(browser, "#requests th.amount b") == ["1 selected", "601 others"]
        assert causes(browser, "picked") == about({"look_up": 0.04, "render": 0.001})
        browser.open(server.page, browser.current_url.partition("#")[2])
    click(browser, "[name=brush]")
    assert browser.state() == {"tab": "requests"}
    assert listed(browser)[:3] == about([0.061, 0.041, 0.001])

    point(browser, ActionChains(browser, duration=0), 0.903 / 1.303, 0.061).click().perform()
    browser.settle()
    assert "made 3 calls to tcp 10.0.0.7:5432, for 60.0 ms" in browser.one(".chosen").text


def test_keys_lead_from_the_map_to_a_path_on_the_timeline(browser, server):
    slowest = json.loads(server.run("requests", "--json").stdout)["services"][0]["slowest"]
    browser.open(server.page, "tab=requests")
    press(browser, ".heat-map", Keys.UP, "+")
    assert listed(browser) == about([0.061, 0.041])
    press(browser, ".heat-map", Keys.LEFT)
    assert listed(browser) == about([0.041])
    press(browser, "#request-rows", Keys.DOWN)
    assert browser.one(".chosen b").text == f"Request {slowest[1]['id']}"
    press(browser, "#request-rows", Keys.ENTER)
    assert shown_tab(browser) == "timeline"
    assert texts(browser, ".timeline-path") == [
        f"41.0 ms of request {slowest[1]['id']}: compactor 11 98%, worker 10 2%"]
    start, end = (float(browser.one("#timeline canvas").get_attribute(f"data-{key}")) / 1e9
                  for key in ("from", "to"))
    assert 0.39 < start < 0.401 < 0.442 < end < 0.45
    browser.back()
    assert causes(browser, "one") == about({"look_up": 0.04, "render": 0.001})
    press(browser, ".heat-map", Keys.ESCAPE)
    press(browser, "#request-rows", Keys.HOME, Keys.ENTER)
    assert browser.state()["timeline.request"] == str(slowest[0]["id"])


def test_it_fits_800_pixels_and_ignores_nonsense(browser, server):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 800, "height": 700, "deviceScaleFactor": 1, "mobile": False})
    try:
        browser.open(server.page, "tab=requests&theme=dark&requests.service=length&requests.id=-1"
                     "&requests.over=9&requests.under=3&requests.to=x&timeline.request=0.5")
        assert figures(browser)[0] == 602 and not browser.one("[name=brush]").is_displayed()
        for part in browser.all("html, [role=tablist], #requests, .comparison, #request-rows"):
            assert part.get_property("scrollWidth") <= part.get_property("clientWidth")
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_of_very_many_the_page_keeps_the_count_and_the_rare_ones(browser, dwell):
    many = "repeat 15000\nrequest 127.0.0.1:80\nrun 10us -\nreply\nend\n"
    rare = "request 127.0.0.1:80\nwait 50ms serve;stall;fsync on=disk by=disk\nreply\n"
    viewed(dwell, f"process 10 /bin/fast\nthread 10 fast\n{many}{rare}{many}")
    browser.open(dwell.page, "tab=requests&requests.over=1000000")
    assert texts(browser, "#requests th.amount b") == ["1 selected", "~30,000 others"]
    assert causes(browser, "picked") == about({"stall": 0.05})
    assert browser.execute_script("""const { readBundle } = await import("dwell/bundle.js");
        return (await readBundle()).requests.id.length""") < 10_100


def test_busy_stretches_show_the_same_way(browser, dwell):
    def jobs(count, work):
        wait = "wait 5ms work;take;pthread_cond_wait on=condition:jobs"
        return f"repeat {count}\n{wait}\n{work}\nend\n"

    viewed(dwell, "process 10 /bin/queue\nthread 10 worker\n" + jobs(200, "run 1ms work;resize")
           + jobs(1, "run 50ms work;reindex") + jobs(200, "run 1ms work;resize"))
    [service] = json.loads(dwell.run("requests", "--json").stdout)["services"]
    browser.open(dwell.page, "tab=requests")
    assert figures(browser) == reported(service)
    assert "busy stretches" in browser.one("#requests .figures").text
    assert causes(browser, "picked") == about({"reindex": 0.05})
