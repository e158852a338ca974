"""Programs under a steady load, as an ordinary user.

Each is a context manager that gives a pid, and a function that reads how much work it has done.
"""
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
                      "-q"], folder):
            yield server.pid, commands


@contextmanager
def postgresql(folder):
    with real_programs.postgresql() as server:
        psql = [Path(server.load[0]).with_name("psql"), "-XAt", "-h", server.folder, "-U", "test",
                "postgres"]
        with started([*server.load, "-T", FOREVER], folder), subprocess.Popen(
                psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as client:
            def transactions():
                client.stdin.write(b"select txid_current();\n")
                return int(client.stdout.readline())

            yield server.pid, transactions


LOADS = {"pingpong": pingpong, "Redis": redis, "PostgreSQL": postgresql, "CPU-bound": cpu_bound}
