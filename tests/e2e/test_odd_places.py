"""Code in no ordinary file, and unusual stacks, for root and for other users."""
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from known_stacks import TRUNCATED
from live import record_until
from naming import build

pytestmark = pytest.mark.root

# Without root, the frame pointer of a blocked thread is not known, and generated code needs it.
GENERATED = r"(main|\[truncated\]);generated"
# What a stack of each kind of moved.c has just before for_ever().
CALLERS = {
    "huge-page": "main;on_huge_page",
    "memfd-code": GENERATED,
    "forked-code": GENERATED,
    "memfd-library": "main;in_library;unexported",
    "deleted-library": r"main;in_library;(unexported|deleted-library.so\+0x\w+)",
    "untouched": "in_thread;with_buffer",
    "signal-stack": "main;.*;handler",
    "zero-return": "^",
    "assembly": "main;bare_function;bare_helper",
}
SCRIPT = 'for kind; do cp library.so $kind.so; ./moved $kind ./$kind.so & done; wait'


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moved")
    return (build("moved", folder / "moved", "-g0", "-pthread"),
            build("library", folder / "library.so", "-shared", "-fPIC"))


def kinds_seen(dwell, *filters):
    def is_right(kind, frames):
        may_be_cut = dwell.user and CALLERS[kind] == GENERATED
        return ((may_be_cut or TRUNCATED not in frames)
                and re.search(f"{CALLERS[kind]};for_ever;", ";".join(["", *frames, ""])))
    return {kind for kind, frames, _ in dwell.folded(*filters)
            if kind in CALLERS and is_right(kind, frames)}


@pytest.mark.parametrize("attaches", [False, True])
def test_each_has_its_names_and_callers(each_engine, programs, attaches):
    dwell, command = each_engine, ("sh", "-c", SCRIPT, "sh", *CALLERS)
    for program in programs:
        shutil.copy(program, dwell.folder)

    def shows_all():
        return (kinds_seen(dwell, "--state", "blocked") == set(CALLERS)
                and kinds_seen(dwell, "--state", "running") >= {"untouched", "signal-stack"})

    if attaches:
        with subprocess.Popen(command, cwd=dwell.folder, stdout=subprocess.PIPE,
                              start_new_session=True, **dwell.user) as shell:
            try:
                for _ in CALLERS:
                    assert shell.stdout.readline() == b"ready\n"
                record_until(shows_all, dwell, "--ptrace", "always", "-p", shell.pid)
            finally:
                os.killpg(shell.pid, signal.SIGKILL)
    else:
        record_until(shows_all, dwell, "--ptrace", "always", "--", *command)
    for process in dwell.report()["processes"]:
        Path(f"/tmp/perf-{process['pid']}.map").unlink(missing_ok=True)
