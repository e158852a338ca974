"""The real programs, each stopped in the middle of its work."""
import os
import signal
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness import open_folder, wait_until
from real_programs import COMMANDS, SERVERS, started

NAMES = (*SERVERS, "python3", "gcc", "pipeline", "node")
# Where Node has no unwind tables, eu-stack guesses. So it is stopped where it calls out of those.
NODE = ["node", "-e", """require("fs").writeFileSync("ready", "");
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);"""]


def family(pid):
    """The process and its descendants."""
    try:
        children = [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                    for child in (task / "children").read_text().split()]
    except OSError:
        return []
    return [pid, *(member for child in children for member in family(child))]


def status_of(task):
    """The fields of a stat file, from the state on. A task that has gone reads as a zombie."""
    try:
        return (task / "stat").read_text().rsplit(")", 1)[1].split()
    except OSError:
        return ["Z", *["0"] * 12]


def ticks_used(pids):
    return sum(int(ticks) for pid in pids for ticks in status_of(Path(f"/proc/{pid}"))[11:13])


def stop(root):
    """Returns the members of the family that are alive, once all their threads have stopped."""
    def has_stopped():
        pids = family(root)
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
        states = {status_of(task)[0] for pid in pids
                  for task in Path("/proc").glob(f"{pid}/task/*")}
        return states <= set("TZ") and pids == family(root)

    wait_until(has_stopped, "the program has stopped")
    return [pid for pid in family(root) if status_of(Path(f"/proc/{pid}"))[0] == "T"]


def is_asleep(pid):
    return all(status_of(task)[0] == "S" for task in Path(f"/proc/{pid}/task").iterdir())


def set_to_work(name, stack, folder):
    if name in SERVERS:
        server = stack.enter_context(SERVERS[name]())
        root, before = server.pid, ticks_used(family(server.pid))
        stack.enter_context(started(server.load, folder))
    else:
        root, before = stack.enter_context(started(COMMANDS[name], folder)).pid, 0
    wait_until(lambda: ticks_used(family(root)) >= before + 8, "the program is at work")
    return root


@contextmanager
def frozen(name):
    """Gives the pids, that of the first process first."""
    with ExitStack() as stack:
        folder = stack.enter_context(open_folder())
        if name == "node":
            root = stack.enter_context(started(NODE, folder)).pid
            wait_until(lambda: (folder / "ready").exists() and is_asleep(root), "Node waits")
        else:
            root = set_to_work(name, stack, folder)
        pids = stop(root)
        for pid in pids:
            stack.callback(resume, pid)
        yield pids


def resume(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)
