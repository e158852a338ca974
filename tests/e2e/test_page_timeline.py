"""The timeline of `dwell view`, in real Chromium."""
import json
import re

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from harness import Dwell, STATES, total
from plays import CHAIN, POLLED

pytestmark = pytest.mark.slow
UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}

# How many pixels of the selected row have each of the named colours, and how many have any.
COUNT_PIXELS = """
const canvas = document.querySelector("#timeline canvas");
const { colour } = await import("dwell/dom.js");
const [left, middle] = [Number(canvas.dataset.gutter), Number(canvas.dataset.selectedY)];
const read = (context, ...box) => new Uint32Array(context.getImageData(...box).data.buffer);
const pixels = read(canvas.getContext("2d"), left, middle - 8, canvas.width - left, 16);
const probe = new OffscreenCanvas(1, 1).getContext("2d");
return [...arguments].map((name) => {
  Object.assign(probe, { fillStyle: colour(name) }).fillRect(0, 0, 1, 1);
  const [wanted] = read(probe, 0, 0, 1, 1);
  return pixels.filter((pixel) => pixel === wanted).length;
}).concat(pixels.filter(Boolean).length);
"""


class Timeline:
    def __init__(self, browser, dwell, *filters):
        self.browser, self.dwell, self.path = browser, dwell, dwell.folder / "page.html"
        dwell.run("view", "-o", self.path, *filters)
        self.open()
        self.model = browser.execute_script("""
            const { readBundle } = await import("dwell/bundle.js");
            const { threads, durationNs } = await readBundle();
            return { threads, durationNs };""")

    def open(self, fragment=""):
        self.browser.open(self.path, f"tab=timeline&{fragment}")
        self.canvas = self.browser.one("#timeline canvas")

    def thread(self, name):
        return [thread["name"] for thread in self.model["threads"]].index(name)

    def fact(self, name):
        return float(self.canvas.get_attribute(f"data-{name}"))

    def scrolled(self):
        return self.browser.one(".timeline-rows").get_property("scrollTop")

    def point(self, across, y):
        """Actions that begin at a fraction of the time in view."""
        box, gutter = self.canvas.rect, self.fact("gutter")
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(
            round(box["x"] + gutter + across * (box["width"] - gutter)), round(box["y"] + y))
        return actions

    def do(self, actions):
        actions.perform()
        self.browser.settle()

    def press(self, *keys):
        for key in keys:
            self.browser.one(".timeline-rows").send_keys(key)
            self.browser.settle()

    def click(self, name):
        self.browser.one(f"#timeline [name={name}]").click()
        self.browser.settle()

    def details(self):
        return self.browser.one(".timeline-details").get_property("innerText")

    def in_view(self):
        state = self.browser.state()
        return (float(state.get("timeline.from", 0)),
                float(state.get("timeline.to", self.model["durationNs"])))

    def longest_wait(self, name):
        """The start and length of a thread's longest wait in `call`, as the other views have it."""
        return self.browser.execute_script("""
            const { readBundle } = await import("dwell/bundle.js");
            const { samples, shares, texts } = await readBundle();
            return [...samples.share.keys()].filter((at) => {
              const share = samples.share[at];
              return shares.thread[share] === arguments[0] && shares.state[share] === 2 &&
                samples.flags[at] < 2 && texts[shares.site[share]] === "call";
            }).map((at) => [samples.start[at], samples.length[at]]).sort((a, b) => b[1] - a[1])[0];
            """, self.thread(name))


def seconds(text):
    value, unit = re.search(r"([\d.]+) (s|ms|µs|ns)\b", text).groups()
    return float(value) * UNITS[unit]


@pytest.fixture(scope="module")
def chain(browser, tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("chain"))
    dwell.play(CHAIN)
    return Timeline(browser, dwell)


def test_a_click_shows_the_waker_and_the_chain_can_be_followed(chain):
    start, length = chain.longest_wait("chain")
    chain.open(f"timeline.thread={chain.thread('chain')}&timeline.at={start}")
    assert seconds(chain.details()) == pytest.approx(length / 1e9) == 0.098
    y, (left, right) = chain.fact("selected-y") + chain.scrolled(), chain.in_view()
    chain.press(Keys.ESCAPE)
    assert not chain.browser.one(".timeline-details").is_displayed()
    y -= chain.scrolled()  # the rows scroll back into the room that the details leave

    across = (start + length / 2 - left) / (right - left)
    chain.do(chain.point(across, y))
    assert re.search(r"blocked \(pipe\).*\ncall\n", chain.browser.one("#tooltip").text, re.S)
    chain.do(chain.point(across, y).click())
    assert re.search(r"Woken by frontend \d+\n.*\nfrontend\n", chain.details(), re.S)
    chain.click("follow")
    assert re.match(r"running for .* on CPU \d+\nfrontend .*on-CPU sample", chain.details(), re.S)


def test_the_keys_follow_a_waker_into_another_process(chain):
    start, _ = chain.longest_wait("frontend")
    chain.open(f"timeline.thread={chain.thread('frontend')}&timeline.at={start}")
    wait = chain.details()
    chain.press(Keys.RIGHT)
    assert chain.details().startswith("run")
    chain.press(Keys.LEFT)
    assert chain.details() == wait
    chain.press(Keys.ENTER)
    assert re.match(r"running .*\nbackend ", chain.details())
    chain.press(Keys.ENTER)
    assert re.match(r"blocked .*\nbackend ", chain.details())


def test_the_critical_path_is_that_of_why(chain):
    why = json.loads(chain.dwell.run("why", "--json").stdout)
    chain.open()
    chain.click("path")
    words = chain.browser.one(".timeline-path").get_property("textContent")
    assert seconds(words) == pytest.approx(why["wall_s"])
    for name in ("backend", "frontend"):
        part = sum(row["seconds"] for row in why["path"] if row["thread"] == name) / why["wall_s"]
        shown = float(re.search(rf"{name} \d+ [<>]?(\d+)%", words)[1])
        assert shown == pytest.approx(100 * part, abs=0.5)


def test_a_dragged_range_is_that_of_the_report(chain):
    chain.open()
    step = round(0.5 * (chain.canvas.rect["width"] - chain.fact("gutter")))
    chain.do(chain.point(0.25, 60).click_and_hold().move_by_offset(step, 0).release())
    start, end = (int(chain.browser.state()[key]) for key in ("from", "to"))
    assert [ns / chain.model["durationNs"] for ns in (start, end)] == pytest.approx(
        [0.25, 0.75], abs=0.003)
    selected_ns, sliced_ns = chain.browser.execute_script("""
        const [{ readBundle }, { selector }, { State }] = await Promise.all(
          ["bundle", "selection", "state"].map((name) => import(`dwell/${name}.js`)));
        const model = await readBundle();
        const { from, to, totalNs } = selector(model, new State())();
        const { start, flags } = model.slices;
        const inside = (ns) => Math.min(Math.max(ns, from), to);
        return [totalNs, flags.reduce((sum, bits, at) =>
          bits & 32 ? sum : sum + inside(start[at + 1]) - inside(start[at]), 0)];""")
    report = chain.dwell.report("--from", f"{start / 1e9:.9f}", "--to", f"{end / 1e9:.9f}")
    reported = sum(total(report, f"{state}_s") for state in STATES)
    assert sliced_ns / 1e9 == pytest.approx(reported, rel=1e-6)
    assert selected_ns / 1e9 == pytest.approx(reported, rel=1e-6)


def test_a_running_slice_shows_its_counts(chain):
    chain.open()
    thread, at, faults = chain.browser.execute_script("""
        const { turnCounts, slices, lanes } = await (await import("dwell/bundle.js")).readBundle();
        const most = Math.max(...turnCounts.value);
        const slice = turnCounts.slice[turnCounts.value.indexOf(most)];
        return [lanes.firstSlice.findLastIndex((first) => first <= slice),
          (slices.start[slice] + slices.start[slice + 1]) / 2, most];""")
    chain.open(f"timeline.thread={thread}&timeline.at={at}")
    assert faults == 1300
    assert re.match(rf"running .*\npage-faults: {faults:,}\n", chain.details(), re.S)


def test_pan_zoom_and_folding(chain):
    chain.open()
    whole, box = chain.model["durationNs"], chain.canvas.rect
    width = box["width"] - chain.fact("gutter")
    axis = ScrollOrigin.from_viewport(round(box["x"] + box["width"] - width / 2), box["y"] + 10)
    chain.do(ActionChains(chain.browser).scroll_from_origin(axis, 0, -200))
    chain.do(chain.point(0.5, 10).click_and_hold().move_by_offset(round(width / 4), 0).release())
    assert chain.in_view() == pytest.approx((whole / 8, 5 * whole / 8), abs=whole / 200)
    chain.press("w")
    left, right = chain.in_view()
    assert right - left == pytest.approx(whole / 3, rel=0.01)

    chain.open("timeline.row=p0&timeline.at=0")
    rows = chain.fact("rows")
    chain.press(Keys.ENTER)
    assert chain.fact("rows") < rows
    chain.do(chain.point(-0.1, chain.fact("selected-y")).click())
    assert chain.fact("rows") == rows


def test_pixels_mix_slices_in_proportion(browser, dwell):
    dwell.play("""process 10 /bin/echo
        thread 10 echo
        repeat 5000
          run 10us main
          wait 30us main;read on=pipe
        end""")
    page = Timeline(browser, dwell)
    page.open(f"timeline.thread={page.thread('echo')}&timeline.at=-1")
    running, drawn = browser.execute_script(COUNT_PIXELS, "running")
    assert running / drawn == pytest.approx(0.25, abs=0.03)


def test_a_recording_without_root_shows_what_was_sampled(browser, dwell):
    dwell.play(POLLED + """process 10 /bin/sleep
        thread 10 sleep
        wait 400ms main;nanosleep on=sleep""")
    page = Timeline(browser, dwell)
    assert "only sampled" in browser.one(".timeline-legend").text
    assert not browser.one("#timeline [name=path]").is_enabled()
    page.open(f"timeline.thread={page.thread('sleep')}&timeline.at=-1")
    asleep, drawn = browser.execute_script(COUNT_PIXELS, "sleep")
    assert 0.7 < asleep / drawn < 0.9  # the hatching takes a sixth
    page.do(page.point(0.6, page.fact("selected-y")))
    assert "nanosleep" in browser.one("#tooltip").text
