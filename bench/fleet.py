"""An hour of 200 hosts in ClickHouse: what it takes to store, and to pull one service back."""
import json
import os
import shlex
import subprocess
from contextlib import ExitStack
from itertools import cycle

from measuring import elapsed, show
from clickhouse import CLUSTER, two_shards
from harness import total, wait_until
from real_programs import SERVERS, started

SERVICES, HOSTS_A_SERVICE, BUCKETS = 10, 20, 360
SEED_SECONDS = 41  # which has three whole buckets or more

# A host takes three real buckets in turn. Figures vary by a fifth, to compress as real ones do.
REPLAY = """
INSERT INTO dwell.times_local
SELECT '{service}', toDateTime({start} + 10 * n), '{host}', toUInt64({host_id}),
    toUInt64({host_id}), 0, covered_ns, engine, ['version'], ['1.4.2'], entries.stack,
    arrayMap((x, id) -> toUInt64(x * (0.9 + intHash64(id + n + {host_id}) % 200000 / 1e6)),
             entries.ns, entries.stack),
    arrayMap((x, id) -> toUInt64(x * (0.9 + intHash64(id + n + {host_id}) % 200000 / 1e6)),
             entries.exact_ns, entries.stack),
    arrayMap(x -> x + (x > 0) * n, entries.thousandths_of_waits),
    entries.switches, entries.preemptions
FROM dwell.times ARRAY JOIN range({buckets}) AS n
PREWHERE service = 'seed {program}' AND covered_ns = 10000000000
WHERE (n + {number}) % 3 = intDiv(toUInt32(time), 10) % 3 AND toUInt32(time) < {seed_end}"""


def record_seeds(dwell):
    """All three servers at once, each under its load."""
    with ExitStack() as stack:
        recorders = []
        for name, start in SERVERS.items():
            server = stack.enter_context(start())
            load = f"while :; do {shlex.join(server.load)}; done"
            stack.enter_context(started(["sh", "-c", load], dwell.folder))
            recorders.append(subprocess.Popen(
                [dwell.program, "record", "-q", "-p", str(server.pid), "-d", str(SEED_SECONDS),
                 "--timeline", "off", "-o", f"{name}.rec"], cwd=dwell.folder))
        assert not any([recorder.wait() for recorder in recorders])


def stored(shards, table, what):
    sql = f"SELECT sum({what}) FROM system.parts WHERE active AND table = '{table}_local'"
    return sum(int(shard.ask(sql)) for shard in shards)


def replay(shards, service, program, start_s):
    seed_end = 30 + int(shards[0].ask(
        "SELECT toUInt32(min(time)) FROM dwell.times "
        f"WHERE service = 'seed {program}' AND covered_ns = 10000000000"))
    for number in range(HOSTS_A_SERVICE):
        host = f"{service}-{number}"
        shards[number % 2].ask(REPLAY.format(
            service=service, host=host, host_id=host_id(host), number=number, program=program,
            start=start_s, buckets=BUCKETS, seed_end=seed_end))


def host_id(host):
    """As dwell makes it."""
    digest = subprocess.check_output(["xxhsum", "-H3"], input=host, text=True)
    return int(digest.split()[-1], 16)


def fill(shards, programs):
    start_s = int(shards[0].ask("SELECT toUInt32(min(time)) FROM dwell.times"))
    for number, (service, program) in enumerate(programs.items()):
        before = stored(shards, "times", "bytes_on_disk")
        replay(shards, service, program, start_s)
        if number < len(SERVERS):
            entries = shards[0].ask("SELECT sum(length(entries.ns)) FROM dwell.times "
                                    f"WHERE service = '{service}'")
            size = stored(shards, "times", "bytes_on_disk") - before
            print(f"fleet: a host-hour of {program}: {BUCKETS} rows,",
                  f"{int(entries) // HOSTS_A_SERVICE:,} entries,",
                  f"{size / HOSTS_A_SERVICE / 1e6:.2f} MB")
    wait_until(lambda: all(shard.ask("SELECT count() FROM system.merges") == "0"
                           for shard in shards), "the replay is digested", 300)


def fleet(dwell):
    record_seeds(dwell)
    with two_shards(dwell.folder) as shards:
        def run(*args):
            env = {**os.environ, "DWELL_SERVER": shards[0].url, "no_proxy": "*"}
            return dwell.run(*args, env=env).stdout

        for shard in shards:
            run("fleet", "init", "--cluster", CLUSTER, "--server", shard.url)
        for name in SERVERS:
            run("push", "--spool", "spool", "--service", f"seed {name}", f"{name}.rec")
        print(f"fleet: {stored(shards, 'stacks', 'rows'):,} stacks in",
              f"{stored(shards, 'stacks', 'bytes_on_disk') / 1e6:.1f} MB")

        programs = {f"{name}{n}": name for n, name in zip(range(SERVICES), cycle(SERVERS))}
        fill(shards, programs)
        listed = json.loads(run("fleet", "list", "--json"))["services"]
        hours = sum(host["recorded_s"] for row in listed for host in row["hosts"]) / 3600
        size = stored(shards, "times", "bytes_on_disk")
        print(f"fleet: {hours:.0f} host-hours in {size / 1e6:.0f} MB")

        for service in list(programs)[:len(SERVERS)]:
            pull = ("fleet", "pull", "-q", "--service", service, "--label", "version=1.4.2")
            show(f"fleet: pulling an hour of {HOSTS_A_SERVICE} hosts of {programs[service]}",
                 [elapsed(lambda: run(*pull)) for _ in range(7)], "{:.2f} s")
            assert total(dwell.report(), "wall_s") > HOSTS_A_SERVICE * 3000
