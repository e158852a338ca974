"""On stopped threads of real programs, dwell finds the frames that eu-stack finds."""
import json
import os
import re
import subprocess
from collections import namedtuple

import pytest

from frozen_programs import NAMES, frozen
from known_stacks import TRUNCATED

pytestmark = [pytest.mark.root, pytest.mark.slow]

Frame = namedtuple("Frame", "address name module base")
FRAME = re.compile(r"^#\d+ +(0x\w+)(.*?)(?: - (.*))?\n(?: +\[\w+\]@(0x\w+|0)\+)?", re.M)
LARGEST_FUNCTION = 1 << 17


def peer_stacks(pid):
    """Each thread's frames, leaf first, with inlined calls."""
    output = subprocess.run(["eu-stack", "-imb", "-n", "0", "-p", str(pid)], capture_output=True,
                            text=True, env={**os.environ, "DEBUGINFOD_URLS": ""}).stdout
    _, *parts = re.split(r"^TID (\d+):\n", output, flags=re.M)
    assert parts, output
    return {tid: [Frame(int(address, 16), name.strip(), os.path.basename(module),
                        int(base or "0", 16))
                  for address, name, module, base in FRAME.findall(text)]
            for tid, text in zip(parts[::2], parts[1::2])}


def agree(ours, theirs):
    if unnamed := re.fullmatch(r"(.*)\+(0x\w+)", ours):
        start = int(unnamed[2], 16)
        return unnamed[1] == theirs.module and any(
            0 <= theirs.address - bias - start < LARGEST_FUNCTION for bias in (0, theirs.base))
    if ours.startswith("Builtins_") and not theirs.name:  # V8 gives these symbols no size
        return True
    if ours == "[generated code]":
        return not theirs.name
    # The C library has many names for a function, and each tool has its own favourite.
    if theirs.module.startswith(("libc.so", "ld-linux", "[vdso")):
        return True
    return ours in theirs.name or (ours.endswith("@plt") and not theirs.name)


def all_agree(ours, theirs):
    """dwell shows the parts of a split function as one frame; eu-stack may name it twice."""
    if not ours or not theirs:
        return not ours and not theirs
    is_repeated = (len(theirs) > 1 and theirs[0].address == theirs[1].address
                   and len({frame.name.removeprefix("__GI_").lstrip("_")
                            for frame in theirs[:2]}) == 1)
    return ((agree(ours[0], theirs[0]) and all_agree(ours[1:], theirs[1:]))
            or (is_repeated and all_agree(ours, theirs[1:])))


def python_functions(dwell, pid):
    """eu-stack does not have these."""
    groups = json.loads(dwell.run("stacks", "--json", pid).stdout)["groups"]
    return {frame["function"] for group in groups for frame in group["frames"]
            if not frame["module"]}


@pytest.mark.parametrize("name", NAMES)
def test_frames_agree(dwell, name):
    with frozen(name) as pids:
        threads = {tid: frames for pid in pids for tid, frames in peer_stacks(pid).items()}
        dwell.record("-p", pids[0], "--", "sleep", 0.05)
        interpreted = python_functions(dwell, pids[0]) if name == "python3" else ()
    for tid, theirs in threads.items():
        (_, frames, _), *_ = dwell.folded("--native", "--thread", tid)
        assert TRUNCATED not in frames
        ours = [frame for frame in reversed(frames) if not frame.endswith("_[k]")
                and frame not in interpreted]
        # Where there is no CFI, eu-stack assumes a frame pointer, and so skips or stops.
        guessed = next((depth + 1 for depth, frame in enumerate(theirs)
                        if frame.name.startswith("Builtins_") or not frame.module
                        or "".join(ours[depth:depth + 1]).startswith(("[generated", "Builtins_"))),
                       None)
        ours, theirs = ours[:guessed], theirs[:guessed]
        assert all_agree(ours, theirs), f"{ours}\n{theirs}"
