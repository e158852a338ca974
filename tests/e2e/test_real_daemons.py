"""Debian's servers, started as their manuals say, recorded in the background and read meanwhile."""
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import Dwell, open_folder, seconds_in, wait_until
from real_programs import NGINX_CONFIGURATION, succeeds

pytestmark = [pytest.mark.root, pytest.mark.slow]


@dataclass
class Daemon:
    user: str
    start: list
    ping: list
    load: list
    pid_file: Path
    title: str  # that one of its processes gives itself
    function: str  # where it spends some of its time under that load


def postgresql(folder):
    tools = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
    subprocess.run([tools / "initdb", "--no-sync", "-A", "trust", "data"], cwd=folder, check=True,
                   capture_output=True, user="postgres")
    client = f"-h {folder} -U postgres"
    start = [tools / "pg_ctl", "start", "-D", "data", "-l", "log", "-o",
             f"-k {folder} -c listen_addresses="]
    load = f"{tools}/pgbench {client} -i postgres && {tools}/pgbench {client} -c 4 -t 200 postgres"
    return Daemon("postgres", start, [tools / "pg_isready", *client.split()], ["sh", "-c", load],
                  folder / "data" / "postmaster.pid", "postgres: checkpointer", "PortalRun")


def nginx(folder):
    configuration = NGINX_CONFIGURATION.replace("FOLDER", str(folder)).replace("daemon off;", "")
    (folder / "nginx.conf").write_text(configuration)
    (folder / "page").write_text(str(list(range(5000))))
    curl = ["curl", "-sf", "--noproxy", "*", "--compressed", "--unix-socket", folder / "socket"]
    return Daemon("nobody", ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "log"],
                  [*curl, "http://localhost/page"], [*curl, "http://localhost/page?[1-500]"],
                  folder / "nginx.pid", "nginx: worker", "deflate")


def redis(folder):
    start = [shutil.which("redis-server"), "--daemonize", "yes", "--port", 0, "--unixsocket",
             "socket", "--save", "", "--pidfile", folder / "pid"]
    client = ["-s", folder / "socket"]
    return Daemon("nobody", start, ["redis-cli", *client, "ping"],
                  ["redis-benchmark", *client, "-t", "set", "-n", "40000", "-q"], folder / "pid",
                  "redis-server [redacted]", "processCommand")


@pytest.fixture(params=[postgresql, nginx, redis], ids=lambda make: make.__name__)
def daemon(request):
    with open_folder() as folder:
        made = request.param(folder)
        yield made, Dwell(folder)
        with suppress(FileNotFoundError):
            pid = int(made.pid_file.read_text().split()[0])
            os.kill(pid, signal.SIGINT)
            wait_until(lambda: not made.pid_file.exists(), "it has shut down")


def test_record_read_export_and_stop_while_it_serves(daemon):
    server, dwell = daemon
    dwell.record("--detach", "--user", server.user, "-e", "page-faults,PAPI_TOT_CYC", "--",
                 *server.start)
    wait_until(lambda: succeeds(*server.ping), "it answers")
    assert succeeds(*server.load)
    pid = int(server.pid_file.read_text().split()[0])
    assert Path(f"/proc/{pid}").owner() == server.user

    wait_until(lambda: seconds_in(dwell.folded(), server.function), "the load is in the file")
    wait_until(lambda: server.title in str(dwell.report()["processes"]), "it has its title")
    report = dwell.report()
    assert not report["complete"]
    process, = [process for process in report["processes"] if process["pid"] == pid]
    assert process["counters"]["page-faults"] > 0
    cycles = process["counters"]["PAPI_TOT_CYC"]
    assert cycles > 0 if cycles is not None else "Unavailable: PAPI" in dwell.run("report").stdout

    exported = ElementTree.fromstring(dwell.run("export", "--format", "perfsuite").stdout)
    by_pid = {int(each.findtext("pid")): each for each in exported.iter("hwpcreport")}
    assert by_pid.keys() >= {process["pid"] for process in report["processes"]}
    faults = by_pid[pid].findtext(".//hwpcevent[@name='page-faults']")
    assert int(faults) >= process["counters"]["page-faults"]

    dwell.run("stop")
    assert dwell.report()["complete"] and succeeds(*server.ping)
