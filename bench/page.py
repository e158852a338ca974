"""How the page of `dwell view` bears 1,000 threads and a million slices."""
import os

from measuring import elapsed, show
from browser import chromium
from harness import workload

ROUNDS = 5
SLICES = 1_000_000
ZOOMS = (1.5, 10, 100, 10_000)

COUNT_SLICES = """
const { readBundle } = await import("dwell/bundle.js");
const { slices, threads, durationNs } = await readBundle();
return [slices.start.length - threads.length, threads.length, durationNs];
"""

# A timer that is set in an animation frame fires once that frame is painted.
NOTE_FIRST_PICTURE = """
window.firstPicture = new Promise((resolve) => (function poll() {
  if (!document.querySelector("#timeline canvas[data-rows]")) requestAnimationFrame(poll);
  else setTimeout(() => resolve(performance.now()));
})());
"""

# From the start of the frame that follows each key, until that frame is painted.
TIME_KEYS = """
const times = [];
for (const key of arguments[0]) {
  const painted = new Promise((resolve) => requestAnimationFrame(() => {
    const start = performance.now();
    setTimeout(() => resolve(performance.now() - start));
  }));
  document.querySelector(".timeline-rows").dispatchEvent(new KeyboardEvent("keydown", { key }));
  times.push(await painted);
}
return times;
"""


def cpu_seconds(browser):
    """Of the page's main thread. A busy machine hardly changes it."""
    browser.execute_cdp_cmd("Performance.enable", {})
    metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def page(dwell):
    path = dwell.folder / "page.html"
    # A handover makes three slices, unless the next thread has its baton already.
    handovers, slices = SLICES // 3, 0
    with chromium() as browser:
        while slices < SLICES:
            handovers = int(handovers * 1.05 * (SLICES / slices if slices else 1))
            dwell.record("--timeline=full", "--", workload("relay"), handovers, 1000)
            seconds = elapsed(lambda: dwell.run("view", "-o", path))
            browser.open(path)
            slices, threads, duration_ns = browser.execute_script(COUNT_SLICES)
        print(f"relay: {threads:,} threads, {slices:,} slices, a page of "
              f"{path.stat().st_size / 1e6:.1f} MB made in {seconds:.1f} s, "
              f"load average {os.getloadavg()[0]:.1f}")

        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                {"source": NOTE_FIRST_PICTURE})

        def load(fragment=""):
            browser.open(path, f"tab=timeline&{fragment}")
            return browser.execute_script("return window.firstPicture") / 1000

        show("until the timeline is painted", [load() for _ in range(ROUNDS)], "{:.2f} s")
        for label, more in (("", ""), (", with the critical path", "&timeline.path=1")):
            for zoom in ZOOMS:
                start, end = (duration_ns * (1 + side / zoom) / 2 for side in (-1, 1))
                load(f"timeline.from={start:.0f}&timeline.to={end:.0f}{more}")
                keys, before = "dasw" * ROUNDS, cpu_seconds(browser)
                times = browser.execute_script(TIME_KEYS, keys)
                cpu_ms = 1000 * (cpu_seconds(browser) - before) / len(keys)
                show(f"a pan or zoom at {zoom:,}x{label}", times, "{:.0f} ms")
                print(f"  the slowest {max(times):.0f} ms; on a CPU for a mean of {cpu_ms:.0f} ms")
