"""Fixtures for the end-to-end tests, which run the built program against the real kernel."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from browser import chromium
from harness import Dwell, open_folder

MARKERS = {
    "root": "needs root, to load BPF programs",
    "guest": "boots another kernel in QEMU",
    "packages": "builds a clone, and installs its packages",
    "arm64": "its guest runs the cross-built dwell",
    "alone": "needs its share of the CPUs, so it runs by itself",
    "pmu": "needs the CPU's own counters",
    "crowding": "would starve the tests beside it",
    "fleet": "starts ClickHouse",
    "slow": "runs on the plain build; the rest, under sanitizers",
    "readers": "needs the readers of exports that npm and conda-forge have",
    "runtimes": "needs conda-forge's interpreters",
}


def pytest_configure(config):
    # A run in the background ignores Ctrl-C, and so would everything that it starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.pop("DEBUGINFOD_URLS", None)  # a login shell may point it at a public server
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def has_pmu():
    devices = Path("/sys/bus/event_source/devices")
    return (devices / "cpu").exists() or any(devices.glob("*/cpus"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """An engine that polls misses what happens while it waits for a CPU."""
    for item in items:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        polls = ("nobody" in item.fixturenames or "each_poller" in params
                 or params.get("each_engine", "bpf") != "bpf")
        elsewhere = any(map(item.get_closest_marker, ("guest", "packages", "fleet", "crowding")))
        if polls and not elsewhere:
            item.add_marker(pytest.mark.alone)


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root, to load BPF programs")
    if item.get_closest_marker("pmu") and not has_pmu():
        pytest.skip("this machine has no hardware counters")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """In CI, a skip would hide that something is not tested at all. Hardware is excused."""
    report = (yield).get_result()
    lacks_hardware = item.get_closest_marker("pmu") and not has_pmu()
    if report.skipped and not lacks_hardware and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr[2]}"


def pytest_terminal_summary(terminalreporter):
    """A line for each failure, with its place and message, for scripts/run-steps to repeat."""
    for report in (*terminalreporter.getreports("failed"), *terminalreporter.getreports("error")):
        text = report.longreprtext
        places = re.findall(r"^tests/e2e/(\S+:\d+):", text, re.M)
        message = " ".join(re.findall(r"^E +(.*)", text, re.M)) or " ".join(text.split())
        terminalreporter.write_line(f"FAILURE {report.nodeid} ({', '.join(places)}) {message:.600}")


@pytest.fixture(autouse=True)
def no_hanging():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it hangs"))
    signal.alarm(300)
    yield
    signal.alarm(0)


@pytest.fixture
def dwell(tmp_path):
    """Runs dwell in an empty folder."""
    return Dwell(tmp_path)


@pytest.fixture
def nobody():
    """Runs dwell as an ordinary user."""
    with open_folder() as folder:
        yield Dwell(folder, unprivileged=True)


def dwell_with_engine(engine):
    """The bpf engine runs as root, and the others as an ordinary user."""
    with open_folder() as folder:
        dwell = Dwell(folder, engine != "bpf", engine)
        refusal = engine == "perf" and dwell.record("-o", "/dev/null", "true", status=None).stderr
        if refusal and "no permission" in refusal:
            pytest.skip("this machine refuses perf events to ordinary users")
        yield dwell


@pytest.fixture(params=[pytest.param("bpf", marks=pytest.mark.root), "perf", "proc"])
def each_engine(request):
    yield from dwell_with_engine(request.param)


@pytest.fixture(params=["perf", "proc"])
def each_poller(request):
    yield from dwell_with_engine(request.param)


@pytest.fixture
def spawn(tmp_path):
    """Starts a process, which is ended with the test. Takes Popen's arguments."""
    started = []

    def start(*argv, **options):
        options = {"cwd": tmp_path, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "text": True, **options}
        started.append(subprocess.Popen([str(word) for word in argv], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
    for process in started:
        process.wait()


@pytest.fixture(scope="session")
def browser():
    with chromium() as started:
        yield started
