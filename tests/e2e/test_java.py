"""HotSpot's own frames and waits, against jstack and a program that parks its threads."""
import http.client
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from harness import RUNTIMES, Dwell, open_folder, wait_until
from naming import PROGRAMS, tool
from real_programs import started

VERSIONS = ["debian", *(pytest.param(name, marks=pytest.mark.runtimes) for name in ("21", "25"))]
NAPPER = "a napper with a very long name"
FULL_PAUSE = "gc", "safepoint for G1CollectFull"
KINDS = {"keeper": "condition", "booker": "lock", "other booker": "lock", "payer": "lock",
         NAPPER: "sleep", "compiled": "sleep", "joiner": "child", "pool": "condition"}


def jdk(version):
    if version == "debian":
        return Path(shutil.which("java")).resolve().parent
    if not (RUNTIMES / f"java-{version}").exists():
        pytest.skip(f"needs Java {version}: run scripts/fetch-runtimes")
    return RUNTIMES / f"java-{version}" / "bin"


@pytest.fixture(scope="module")
def classes():
    with open_folder() as folder:
        tool("javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, PROGRAMS / "shop" / "Parked.java")
        os.mkfifo(folder / "pipe")
        (folder / "pipe").chmod(0o666)
        writer = os.open(folder / "pipe", os.O_RDWR)
        yield folder
        os.close(writer)


@contextmanager
def parked(classes, *command, **user):
    """Gives the process and its port."""
    argv = [*command, "-Xlog:disable", "-Xbatch", "-Xmx64m", "-XX:+UseG1GC", "shop.Parked", "pipe"]
    with subprocess.Popen(argv, cwd=classes, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, bufsize=1, **user) as process:
        try:
            yield process, int(process.stdout.readline())
        finally:
            process.stdin.close()


def jstack(version, pid):
    """By thread: each method with its line, root first. It has names of its own for lambdas."""
    text = tool(jdk(version) / "jstack", "-J-XX:TieredStopAtLevel=1", pid)
    return {name: [(function, int(line or 0)) for function, line in reversed(
        re.findall(r"^\tat ([^(]+)\([^:)]*:?(\d*)\)", body, re.M)) if "$$Lambda" not in function]
        for name, body in re.findall(r'^"(.*?)"(.*?)\n\n', text, re.M | re.S)}


def dump(dwell, pid):
    """By thread, its group; or None until each is blocked, and has a whole stack."""
    groups = {member["name"]: {**group, **member}
              for group in json.loads(dwell.run("stacks", "--json", pid).stdout)["groups"]
              for member in group["members"]}
    return all(groups.get(name, {}).get("kind") == kind and not groups[name]["truncated"]
               for name, kind in KINDS.items()) and groups


def assert_agreement(groups, truth):
    for name in KINDS:
        assert [(frame["function"], frame["line"] or 0) for frame in groups[name]["frames"]
                if (frame["file"] or "").endswith(".java")] == truth[name], name
    assert groups["booker"]["object"] == groups["other booker"]["object"]
    assert groups["booker"]["object"].startswith("Parked$Ledger monitor 0x")
    assert groups["payer"]["object"] == "ReentrantLock in shop.Parked.pay"
    assert any(frame["inlined"] for frame in groups["compiled"]["frames"]
               if frame["function"].startswith("shop."))


def test_stacks_agree_with_jstack_without_root(nobody, classes):
    with parked(classes, "java", **nobody.user) as (process, _):
        assert_agreement(wait_until(lambda: dump(nobody, process.pid), "all are parked"),
                         jstack("debian", process.pid))


@pytest.fixture(scope="module", params=VERSIONS)
def recorded(request, classes):
    """A JVM in namespaces of its own is attached to, and goes through all that it can do."""
    version = request.param
    container = ("unshare", "--mount", "--pid", "--fork", "--mount-proc")
    with open_folder() as folder, parked(classes, *container, jdk(version) / "java") as (
            process, port), closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
        dwell = Dwell(folder)
        pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        dwell.groups = wait_until(lambda: dump(dwell, pid), "all are parked")
        dwell.truth = jstack(version, pid)

        def has_served():
            client.request("GET", "/")
            client.getresponse().read()
            return "shop.Parked.answer" in served(dwell)

        with started([dwell.program, "record", "-q", "-p", pid], folder, stop=signal.SIGINT):
            dwell.wait_until_recording()
            wait_until(lambda: set(KINDS) <= {wait["thread"] for wait in dwell.report()["waits"]},
                       "each thread is recorded, under its full name")
            wait_until(has_served, "a request is recorded")
            print("collect", file=process.stdin)
            wait_until(lambda: FULL_PAUSE in pauses(dwell), "a pause is recorded")
            print("release", file=process.stdin)
            wait_until(lambda: releasers(dwell), "the monitor's release is recorded")
            wait_until(lambda: version == "debian" or waits_in(dwell, "shop.Parked.pinned"),
                       "the virtual thread is recorded")
        yield dwell


def waits_in(dwell, function):
    return [wait for wait in dwell.report()["waits"] if function in wait["stack"]]


def served(dwell):
    services = json.loads(dwell.run("requests", "--json", "--limit", 0).stdout)["services"]
    return json.dumps([service for service in services if service["source"] == "socket"])


def pauses(dwell):
    return {(wait["kind"], wait["object"]) for wait in waits_in(dwell, "shop.Parked.bystander")}


def releasers(dwell):
    """The keeper wakes one waiter, and that one the other, unless a timer has come first."""
    return {function for wait in waits_in(dwell, "ObjectMonitor::enter")
            for waker in wait["wakers"] or () for function in waker["stack"]
            } & {"shop.Parked.keep", "shop.Parked.book"}


@pytest.mark.root
def test_stacks_agree_with_jstack(recorded):
    assert_agreement(recorded.groups, recorded.truth)


@pytest.mark.root
def test_a_monitor_is_one_lock_with_who_released_it(recorded):
    monitor = "lock", recorded.groups["booker"]["object"]
    assert {wait["thread"] for wait in recorded.report()["waits"]
            if (wait["kind"], wait["object"]) == monitor} == {"booker", "other booker"}
    assert releasers(recorded)


@pytest.mark.root
def test_a_pause_names_its_operation(recorded):
    assert FULL_PAUSE in pauses(recorded)


@pytest.mark.root
def test_requests_are_followed_into_their_handler(recorded):
    assert "shop.Parked.answer" in served(recorded)


@pytest.mark.root
def test_a_pool_is_idle_and_a_lock_is_not(recorded):
    for function, share in (("java.util.concurrent.ThreadPoolExecutor.getTask", 1),
                            ("shop.Parked.pay", 0)):
        waits = waits_in(recorded, function)
        assert waits and all(wait["idle_s"] == pytest.approx(share * wait["seconds"])
                             for wait in waits if wait["kind"] in ("lock", "condition"))
