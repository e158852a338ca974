"""crowded.py same|new COMMAND...: runs the command beside 200 busy processes.

They are in its session, or together in another. They start when it first prints, and each ends
itself soon after, so that a starved test cannot leave them running.
"""
import mmap
import os
import subprocess
import sys
import time

COUNT = 200
SECONDS = 1.6


def lead(gate):
    """Forks the generators, lets them go together, and waits for them."""
    held, release = os.pipe()
    shared_end = memoryview(mmap.mmap(-1, 8)).cast("d")
    for _ in range(COUNT):
        if not os.fork():
            os.close(release)
            os.read(held, 1)
            while time.monotonic() < shared_end[0]:
                pass
            os._exit(0)
    if os.read(gate, 1):
        shared_end[0] = time.monotonic() + SECONDS
    os.close(release)
    for _ in range(COUNT):
        os.wait()


def main(session, *command):
    gate, output = os.pipe()
    if not os.fork():
        os.close(output)
        if session == "new":
            os.setsid()
        lead(gate)
        os._exit(0)
    status = subprocess.call(command, stdout=output)
    os.close(output)
    os.wait()
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
