"""Debian's programs, started and kept busy. Servers listen only on a Unix socket in a new folder.

Each is a context manager that gives a Running, and ends the program afterwards.
"""
import os
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, UNPRIVILEGED, open_folder, wait_until

PYTHON_SCRIPT = """
import hashlib, json, re, threading, time, zlib
def work():
    for i in range(40):
        text = json.dumps([{"n": n, "s": str(n)} for n in range(5000)])
        hashlib.sha256(zlib.compress(re.sub(r"\\d+", "x", text).encode())).digest()
        time.sleep(0.005)
threads = [threading.Thread(target=work) for _ in range(2)]
for thread in threads: thread.start()
for thread in threads: thread.join()
"""

NODE_SCRIPT = """
const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
let rounds = 0;
(function work() {
  JSON.parse(JSON.stringify(Array.from({length: 20000}, (_, n) => ({n, s: `${n}`}))));
  fib(27);
  if (++rounds < 60) setTimeout(work, 5);
})();
"""

# Programs that do their work and exit.
COMMANDS = {
    "python3": ["/usr/bin/python3", "-c", PYTHON_SCRIPT],
    "gcc": ["gcc", "-O2", "-c", "-o", "/dev/null", "-D_GNU_SOURCE", f"-I{ROOT}/src",
            f"{ROOT}/src/base/containers.c"],
    "pipeline": ["bash", "-c", "seq 1000000 | sed s/1/x/ | sort | gzip | sha256sum"],
    "node": ["node", "-e", NODE_SCRIPT],
    "500 commands": ["bash", "-c", "for i in {1..250}; do /bin/true; ls /; done"],
}


@dataclass
class Running:
    pid: int  # the others descend from it
    load: list  # a command that keeps it busy for a second or two
    folder: Path


def succeeds(*argv):
    return subprocess.run(argv, capture_output=True).returncode == 0


@contextmanager
def started(argv, folder, stop=signal.SIGKILL, **options):
    """Runs a program in a process group of its own, which is ended afterwards."""
    process = subprocess.Popen(list(map(str, argv)), cwd=folder, stdin=subprocess.PIPE,
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                               start_new_session=True, **options)
    try:
        yield process
    finally:
        os.killpg(process.pid, stop)
        process.communicate()


@contextmanager
def postgresql():
    tools = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
    with open_folder() as folder:
        subprocess.run([tools / "initdb", "--no-sync", "-A", "trust", "-U", "test", "data"],
                       cwd=folder, check=True, capture_output=True, **UNPRIVILEGED)
        server = [tools / "postgres", "-D", "data", "-k", folder, "-c", "listen_addresses="]
        client = ["-h", str(folder), "-U", "test"]
        with started(server, folder, signal.SIGQUIT, **UNPRIVILEGED) as process:
            wait_until(lambda: succeeds(tools / "pg_isready", *client), "PostgreSQL is ready")
            pgbench = [str(tools / "pgbench"), *client, "postgres"]
            assert succeeds(*pgbench, "-i")
            yield Running(process.pid, [*pgbench, "-c", "4", "-T", "2"], folder)


@contextmanager
def redis(*options):
    with open_folder() as folder:
        server = ["redis-server", "--port", 0, "--unixsocket", "socket", "--save", "", *options]
        client = ["-s", str(folder / "socket")]
        with started(server, folder, **UNPRIVILEGED) as process:
            wait_until(lambda: succeeds("redis-cli", *client, "ping"), "Redis answers")
            load = ["redis-benchmark", *client, "-t", "set,get", "-n", "80000", "-q"]
            yield Running(process.pid, load, folder)


@contextmanager
def mariadb():
    """With no grant tables, it needs no installing."""
    with open_folder() as folder:
        server = ["/usr/sbin/mariadbd", "--no-defaults", f"--datadir={folder}", "--skip-networking",
                  f"--socket={folder}/socket", "--skip-grant-tables", "--innodb-log-file-size=4M",
                  "--innodb-buffer-pool-size=16M", "--innodb-lock-wait-timeout=1000"]
        client = ["mariadb", "--no-defaults", "-NnS", str(folder / "socket")]
        with started(server, folder, **UNPRIVILEGED) as process:
            wait_until(lambda: succeeds(*client, "-e", "create database d"), "MariaDB is ready")
            yield Running(process.pid, [*client, "d"], folder)


NGINX_CONFIGURATION = """
daemon off; worker_processes 2; pid nginx.pid; events {}
http {
    access_log access.log; gzip on; gzip_types *;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t;
    server { listen unix:FOLDER/socket; root FOLDER; }
}
"""


@contextmanager
def nginx():
    with open_folder() as folder:
        (folder / "nginx.conf").write_text(NGINX_CONFIGURATION.replace("FOLDER", str(folder)))
        (folder / "page").write_text(str(list(range(5000))))
        server = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"]
        curl = ["curl", "-sf", "--noproxy", "*", "--compressed", "--unix-socket",
                str(folder / "socket")]
        with started(server, folder, **UNPRIVILEGED) as process:
            wait_until(lambda: succeeds(*curl, "http://localhost/page"), "nginx answers")
            yield Running(process.pid, [*curl, "-o", "/dev/null", "http://localhost/page?[1-2000]"],
                          folder)


SERVERS = {"postgresql": postgresql, "redis": redis, "nginx": nginx}


def record_program(dwell, name):
    """Records one of SERVERS under its load, or one of COMMANDS."""
    if name in COMMANDS:
        return dwell.record("--", *COMMANDS[name])
    with SERVERS[name]() as server:
        return dwell.record("-p", server.pid, "--", *server.load)


def whole_share(report, parts=("whole", "truncated", "unsampled", "lost")):
    """Of the time when there is a user stack to take."""
    stacks = report["stacks"]
    return stacks["whole_s"] / sum(stacks[f"{part}_s"] for part in parts)


def unwound_share(report):
    """Of the time that has a stack. How much has one depends on what else the machine does."""
    return whole_share(report, ("whole", "truncated"))
