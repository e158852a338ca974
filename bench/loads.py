"""Programs under a steady load, as an ordinary user.

Each is a context manager that gives a pid, and a function that reads how much work it has done.
To add one, write such a function and name it in LOADS.
"""
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import measuring  # noqa: F401 (it finds the harness)
import real_programs
from harness import UNPRIVILEGED, workload
from real_programs import started

FOREVER = 10**6  # seconds


def io_counter(pid, name):
    return lambda: int(re.search(rf"{name}: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


@contextmanager
def pingpong(folder):
    program = shutil.copy(workload("pingpong"), folder)
    with started([program, FOREVER], folder, **UNPRIVILEGED) as process:
        yield process.pid, io_counter(process.pid, "syscw")


@contextmanager
def cpu_bound(folder):
    with started(["sha256sum", "/dev/zero"], folder, **UNPRIVILEGED) as process:
        yield process.pid, io_counter(process.pid, "rchar")


@contextmanager
def redis(folder):
    with real_programs.redis() as server, socket.socket(socket.AF_UNIX) as client:
        path = str(server.folder / "socket")
        client.connect(path)

        def commands():
            client.sendall(b"INFO stats\r\n")
            return int(re.search(rb"total_commands_processed:(\d+)", client.recv(1 << 16))[1])

        with started(["redis-benchmark", "-s", path, "-c", 50, "-t", "set", "-n", 10**7, "-l",
                      "-q"], folder) as clients:
            # Left to the scheduler, the two now share a CPU and now do not.
            cpus = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(server.pid, cpus[:1])
            os.sched_setaffinity(clients.pid, cpus[-1:])
            yield server.pid, commands


@contextmanager
def postgresql(folder):
    with real_programs.postgresql() as server:
        psql = [Path(server.load[0]).with_name("psql"), "-XAt", "-h", server.folder, "-U", "test",
                "postgres"]
        # The disk's delays vary far more than any tool costs, and would hide that cost.
        env = {**os.environ, "PGOPTIONS": "-c synchronous_commit=off"}
        with started([*server.load, "-T", FOREVER], folder, env=env), subprocess.Popen(
                psql, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as client:
            def transactions():
                client.stdin.write(b"select txid_current();\n")
                return int(client.stdout.readline())

            yield server.pid, transactions


LOADS = {"pingpong": pingpong, "Redis": redis, "PostgreSQL": postgresql, "CPU-bound": cpu_bound}
