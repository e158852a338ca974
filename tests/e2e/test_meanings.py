"""The table from frames to meanings, on programs as Debian ships them. Each stays in its waits
until they have been seen."""
import subprocess
from fnmatch import fnmatch

import pytest

from harness import ROOT, wait_until
from naming import tool
from real_programs import mariadb, nginx, postgresql, redis

PROGRAMS = ROOT / "tests" / "e2e" / "programs"


def see(dwell, spawn, pid, expected):
    """`expected` has a kind, a pattern of the object and idleness, by function or thread."""
    def is_seen(waits, where, kind, thing, is_idle):
        return any(where in (*wait["stack"], wait["thread"]) and wait["kind"] == kind
                   and fnmatch(wait["object"] or "", thing)
                   and is_idle in (None, wait["idle_s"] > 0) for wait in waits)

    def are_seen():
        waits = dwell.report()["waits"]
        unseen[:] = [where for where in expected if not is_seen(waits, where, *expected[where])]
        return not unseen

    unseen = []
    recorder = dwell.start(spawn, "-p", pid)
    dwell.wait_until_recording()
    wait_until(are_seen, unseen)
    recorder.terminate()
    recorder.wait()


def hold(spawn, client, statements):
    """A session that has run the statements, and stays."""
    session = spawn(*client, stdin=subprocess.PIPE)
    print(f"{statements}; select 'done';", file=session.stdin, flush=True)
    assert "done\n" in iter(session.stdout.readline, "")


@pytest.mark.root
@pytest.mark.slow
def test_postgresql(dwell, spawn):
    with postgresql() as server:
        psql = ["psql", "-XqtA", "-h", server.folder, "-U", "test", "postgres"]
        hold(spawn, psql, "select pg_advisory_lock(1); begin; lock pgbench_history;"
             "update pgbench_branches set bbalance = 1")
        for statement in ("update pgbench_branches set bbalance = 2", "table pgbench_history",
                          "select pg_advisory_lock(1)", "select pg_sleep(1000)"):
            spawn(*psql, "-c", statement, stderr=subprocess.DEVNULL)
        see(dwell, spawn, server.pid, {
            "XactLockTableWait": ("lock", "a row", False),
            "LockRelationOid": ("lock", "a table or index", False),
            "pg_advisory_lock_int8": ("lock", "an advisory lock", False),
            "pg_sleep": ("sleep", "", False),
            "pq_getbyte": ("network", "*", True),
            "CheckpointerMain": ("poll", "*", True),
        })
    assert "a row" in dwell.run("report", "--kind", "lock", "--by", "object").stdout


@pytest.mark.root
@pytest.mark.slow
def test_mariadb(dwell, spawn):
    with mariadb() as server:
        hold(spawn, server.load, "create table t(i int primary key, v int); create table u(i int);"
             "insert into t values(1, 1); select get_lock('x', 1000); begin; select * from u;"
             "update t set v = 2 where i = 1")
        for statement in ("update t set v = 3 where i = 1", "drop table u",
                          "select get_lock('x', 1000)", "select sleep(1000)"):
            spawn(*server.load, "-e", statement, stderr=subprocess.DEVNULL)
        see(dwell, spawn, server.pid, {
            "mysql_update": ("condition", "the storage engine", False),
            "mysql_rm_table": ("lock", "a metadata lock", False),
            "Item_func_get_lock::val_int": ("lock", "a user lock", False),
            "Item_func_sleep::val_int": ("sleep", "", False),
            "my_net_read_packet": ("network", "*", True),
            "tpool::thread_pool_generic::get_task": ("condition", "*", True),
        })


@pytest.mark.root
@pytest.mark.slow
def test_redis(dwell, spawn):
    with redis("--io-threads", 2) as server:
        see(dwell, spawn, server.pid, {"IOThreadMain": ("condition", "*", True),
                                       "bioProcessBackgroundJobs": ("condition", "*", True)})
    # The file is redis-check-rdb.
    assert "aeMain > redis-server+0x" in dwell.run("report", "--by", "object").stdout
    assert "redis-server is stripped" in dwell.run("report", "--function", "aeMain").stdout
    assert any("redis-check-rdb+0x" in (wait["function"] or "") for wait in dwell.report()["waits"])


@pytest.mark.root
@pytest.mark.slow
def test_nginx(dwell, spawn):
    with nginx() as server:
        see(dwell, spawn, server.pid, {"ngx_master_process_cycle": ("other", "*", True)})


@pytest.mark.root
@pytest.mark.slow
def test_glibc_and_libstdcxx(dwell, spawn):
    tool("g++", "-std=c++20", "-O2", "-g", PROGRAMS / "meanings.cc", "-o", dwell.folder / "cc")
    see(dwell, spawn, spawn(dwell.folder / "cc").pid, {
        "name": ("network", "name lookup, udp 127.0.0.1:*", False),
        "address": ("network", "name lookup, udp 127.0.0.1:*", False),
        "tcp": ("network", "name lookup, tcp 127.0.0.1:*", False),
        "static": ("lock", "*", False),
        "once": ("lock", "*", False),
        **dict.fromkeys(("latch", "semaphore", "future"), ("condition", "*", None)),
    })


@pytest.mark.root
@pytest.mark.slow
def test_rust(dwell, spawn):
    tool("rustc", "-O", PROGRAMS / "meanings.rs", "-o", dwell.folder / "rs")
    see(dwell, spawn, spawn(dwell.folder / "rs").pid, {
        **dict.fromkeys(("mutex", "once"), ("lock", "*", False)),
        **dict.fromkeys(("barrier", "channel"), ("condition", "*", None)),
    })


@pytest.mark.parametrize("stack, seeming, kind, thing", [
    ("LockRelationOid;ProcSleep;epoll_wait", "poll", "lock", "a table or index"),
    ("LockRelationOid;LWLockAcquire;sem_wait", "condition", "lock", "an LWLock"),
    ("XLogFlush;LWLockAcquireOrWait;sem_wait", "condition", "lock", "the WAL"),
    ("XLogFlush;fdatasync", "disk:/pg_wal/1", "disk", "/pg_wal/1"),
    ("getaddrinfo;read", "disk:/etc/hosts", "disk", "/etc/hosts"),
    ("getaddrinfo;recv", "network:10.0.0.2:53", "network", "name lookup, tcp 10.0.0.2:53"),
])
def test_a_row_counts_only_for_the_wait_that_it_describes(dwell, stack, seeming, kind, thing):
    dwell.play(f"process 10 /bin/postgres\nthread 10 postgres\nwait 1s main;{stack} on={seeming}")
    wait, = dwell.report()["waits"]
    assert (wait["kind"], wait["object"]) == (kind, thing)
