"""push, `record --push` and fleet, against two real ClickHouse shards on loopback."""
import itertools
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest

from clickhouse import CLUSTER, PASSWORD, USER, free_ports, two_shards
from fleet_proxy import WAIT_FOR_INSERT, proxy, self_signed
from harness import BUILD, DATA, Dwell, seconds_in, total, wait_until, workload
from hosts import assert_same_totals, record_on, totals
from shops import histograms, rows
from shops import shop as scripted_shop

pytestmark = [pytest.mark.root, pytest.mark.fleet]
HOSTS = ("web1", "web2", "web3", "web4")
FILES = [f"{host}.rec" for host in HOSTS]
HOSTILE = "a'); DROP TABLE dwell.times; --\\\t\n%_\"`\x1b[2J\udcff"


class Fleet(Dwell):
    """Runs dwell with a server in its environment, and a spool in its folder."""

    def run(self, *args, env=(), **options):
        known = {"DWELL_SERVER": self.shards[0].url, "no_proxy": "*"}
        return super().run(*args, env={**os.environ, **known, **dict(env)}, **options)

    def push(self, service, *args, **options):
        return self.run("push", "--spool", "spool", "--wait", 100, "--service", service, *args,
                        **options)

    def pull(self, service, *args, **options):
        return self.run("fleet", "pull", "-q", "--service", service, *args, **options)

    def spooled(self):
        return list(self.folder.glob("spool/*/*"))

    def assert_pulls_the_merge(self, service):
        self.pull(service)
        assert_same_totals(totals(self), totals(self, "merged.rec"))
        assert histograms(self) == histograms(self, "merged.rec")
        assert not self.spooled()


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    fleet = Fleet(tmp_path_factory.mktemp("fleet"))
    with two_shards(fleet.folder) as fleet.shards:
        for shard in fleet.shards:
            said = fleet.run("fleet", "init", "--cluster", CLUSTER, "--server", shard.url).stderr
            assert "on each of its servers" in said
        for host, engine in zip(HOSTS, ("bpf", "bpf", "perf", "proc")):
            record_on(fleet, host, f"{host}.rec", "--engine", engine, workload("mixed"), 0.3)
        fleet.run("merge", "-o", "merged.rec", *FILES)
        yield fleet


@pytest.fixture(scope="module")
def shop(fleet):
    fleet.push("shop", "--label", "version=1", "--label", "zone=a", *FILES[:2])
    fleet.push("shop", "--label", "version=2", *FILES[2:])
    return fleet


def test_a_pull_from_both_shards_equals_a_local_merge(shop):
    shop.assert_pulls_the_merge("shop")
    assert all(shard.ask("SELECT count() FROM dwell.times_local") != "0" for shard in shop.shards)
    report = shop.report()
    assert {(row["host"], row["pid"], row["tid"]) for row in report["threads"]} == {
        (host, None, None) for host in HOSTS}
    assert report["duration_s"] == pytest.approx(shop.report("merged.rec")["duration_s"], abs=1e-6)
    assert any("no timeline" in note for note in report["notes"])


def test_a_pull_is_not_merged_with_what_it_came_from(shop):
    shop.pull("shop", "--host", "web1")
    for inputs in (("dwell.rec", "web1.rec"), ("web1.rec", "dwell.rec")):
        assert "count twice" in shop.run("merge", "-o", "both.rec", *inputs, status=1).stderr
    shop.run("merge", "-o", "both.rec", "dwell.rec", "web2.rec")


def test_pushing_again_never_counts_twice(fleet):
    for files in (FILES, FILES[:1], ["merged.rec"]):
        fleet.push("again", *files, env={"DWELL_SERVER": fleet.shards[len(files) % 2].url})
    fleet.assert_pulls_the_merge("again")
    assert "twice" in fleet.push("again", "dwell.rec", status=1).stderr


def test_nor_does_a_retry_after_a_lost_reply(fleet):
    inserts = itertools.count(1)
    with proxy(fleet.shards[0], lambda: next(inserts) not in (1, 3, 5)) as url:
        fleet.push("lossy", "--server", url, *FILES)
    assert next(inserts) > 6
    fleet.assert_pulls_the_merge("lossy")


def test_an_error_after_status_200_leaves_the_batch_in_the_spool(fleet):
    def fail_late(path, _):
        return b"Code: 241. DB::Exception: Memory limit exceeded\n" if "insert" in path else None

    with proxy(fleet.shards[0], answers=fail_late) as url:
        said = fleet.push("late", "--server", url, "--spool", "late", "--wait", 0, FILES[0],
                          status=1).stderr
    assert "Memory limit" in " ".join(said.split()) and list(fleet.folder.glob("late/*/*"))


def test_a_server_that_could_answer_before_it_stores_is_told_to_wait(fleet):
    def lose_what_is_not_waited_for(path, body):
        if b"system.settings" in body:
            return (1).to_bytes(8, "little")
        return b"" if "insert" in path and WAIT_FOR_INSERT not in path else None

    with proxy(fleet.shards[0], answers=lose_what_is_not_waited_for) as url:
        fleet.push("async", "--server", url, *FILES)
    fleet.assert_pulls_the_merge("async")


def test_a_replaced_row_no_longer_has_its_old_label(fleet):
    for shard in fleet.shards:
        shard.ask("SYSTEM STOP MERGES")
    for version in (1, 2):
        fleet.push("relabeled", "--label", f"version={version}", *FILES)
    old = ("--label", "version=1")
    assert "has nothing" in fleet.pull("relabeled", *old, status=1).stderr
    listed = fleet.run("fleet", "list", "--json", "--service", "relabeled", *old, status=None)
    assert "web1" not in listed.stdout
    fleet.pull("relabeled", "--label", "version=2")
    assert_same_totals(totals(fleet), totals(fleet, "merged.rec"))
    for shard in fleet.shards:
        shard.ask("SYSTEM START MERGES")


@pytest.mark.parametrize("victim", [0, 1], ids=["the one pushed to", "the other"])
def test_a_shard_is_killed_and_restarted_in_mid_push(fleet, spawn, victim):
    shard, inserts, service = fleet.shards[victim], itertools.count(1), f"killed{victim}"

    def kill_after_the_first_file():
        if next(inserts) == 2:
            shard.kill()
        return True

    with proxy(fleet.shards[0], kill_after_the_first_file) as url:
        push = spawn(fleet.program, "push", "--spool", "spool", "--service", service, "--wait", 100,
                     "--server", url, *FILES, cwd=fleet.folder, env={**os.environ, "no_proxy": "*"})
        wait_until(lambda: len(fleet.spooled()) > 1, "batches pile up")
        # A missing shard is an error, and never a smaller result.
        alive = {"DWELL_SERVER": fleet.shards[1 - victim].url}
        fleet.pull(service, "-o", "partial.rec", env=alive, status=1)
        fleet.run("fleet", "list", env=alive, status=1)
        assert not (fleet.folder / "partial.rec").exists()
        shard.start()
        assert push.wait() == 0
    fleet.assert_pulls_the_merge(service)


def test_labels_hosts_and_times_select(shop):
    def hosts(*args):
        shop.pull("shop", *args)
        return sorted({row["host"] for row in shop.report()["threads"]})
    assert hosts("--label", "version=2") == ["web3", "web4"]
    assert hosts("--label", "version=1", "--label", "version=2", "--host", "*4") == ["web4"]
    assert hosts("--label", "version=1", "--label", "zone=a", "--last", "1h") == ["web1", "web2"]
    for nothing in (("--label", "version=2", "--label", "zone=a"), ("--label", "zone="),
                    ("--to", "2020-01-01T00:00:00Z"), ("--from", "2100-01-01T00:00:00Z")):
        assert "has nothing" in shop.pull("shop", *nothing, status=1).stderr

    listed = shop.run("fleet", "list", "--json", "--service", "shop").stdout
    service, = json.loads(listed)["services"]
    assert hosts("--from", service["from"], "--to", service["to"]) == list(HOSTS)
    for row, name in zip(service["hosts"], FILES):
        assert row["recorded_s"] == pytest.approx(shop.report(name)["duration_s"], abs=1e-6)
    assert "shop: 4 hosts" in shop.run("fleet", "list").stdout


def test_a_range_loses_no_bucket_where_the_sort_key_rounds_its_ends(fleet):
    hour = int(time.time()) // 3600 * 3600 - 3600
    fleet.shards[0].ask(
        "INSERT INTO dwell.times_local (service, time, host, covered_ns) "
        f"SELECT 'hour', toDateTime({hour} + 10 * (number % 360)), toString(intDiv(number, 360)), "
        "10000000000 FROM numbers(3600)")
    for ends in itertools.combinations((0, 10, 890, 900, 910, 1800, 2000, 3600), 2):
        start, end = (time.strftime("%FT%TZ", time.gmtime(hour + offset)) for offset in ends)
        listed = fleet.run("fleet", "list", "--json", "--service", "hour",
                           "--from", start, "--to", end).stdout
        service, = json.loads(listed)["services"]
        assert [host["recorded_s"] for host in service["hosts"]] == [ends[1] - ends[0]] * 10


def test_hosts_are_the_runs_of_a_diff(shop):
    for version in (1, 2):
        shop.pull("shop", "--label", f"version={version}", "-o", f"{version}.rec")
    result = json.loads(shop.run("diff", "--json", "-o", "diff.html", "1.rec", "2.rec").stdout)
    assert result["noise_known"] and len(result["after"]["runs"]) == 2
    assert {"key": "label.version", "before": "1", "after": "2"} in result["environment"]
    nap = [row["before_s"] for row in result["changes"] if row["function"] == "nap"]
    assert 2 * sum(nap) == pytest.approx(seconds_in(shop.folded("1.rec"), "nap"), rel=0.1)


def test_the_other_commands_take_a_pulled_recording(shop, browser):
    shop.pull("shop", "--step", "10s")
    wall_s = total(shop.report(), "wall_s")
    for form in ("folded", "svg", "pprof", "speedscope", "firefox", "perfetto", "perfsuite",
                 "sqlite"):
        shop.run("export", "--format", form, "-o", form)
        assert (shop.folder / form).stat().st_size > 200
    rows = sqlite3.connect(shop.folder / "sqlite").execute("SELECT sum(weight_ns) FROM samples")
    assert rows.fetchone()[0] / 1e9 == pytest.approx(wall_s)
    assert "no timeline" in shop.run("why", status=1).stderr
    assert "no timeline" in shop.run("export", "--format", "ctf", "-o", "ctf", status=1).stderr
    shop.run("view", "-o", "page.html")
    for tab in ("timeline", "flame", "tree", "functions", "waits", "summary"):
        browser.open(shop.folder / "page.html", f"tab={tab}")
    assert "fetch_reply" in browser.one("main").text and "no timeline" in browser.one("main").text


def test_labels_and_symbols_stay_text(fleet):
    subprocess.run(["objcopy", "--strip-debug", "--redefine-sym", f"rest={HOSTILE}",
                    workload("lives"), fleet.folder / "hostile"], check=True)
    fleet.record("-q", "-o", "hostile.rec", "./hostile", "rename",
                 env={"NEW_NAME": HOSTILE[:15]})
    label = ("--label", f"{HOSTILE}={HOSTILE}", "--host", HOSTILE)
    fleet.push(HOSTILE, *label, "hostile.rec", errors="replace")
    fleet.pull(HOSTILE, *label)
    assert_same_totals(totals(fleet), totals(fleet, "hostile.rec"))
    assert any("DROP TABLE" in frame for _, frames, _ in fleet.folded() for frame in frames)
    assert "\x1b" not in fleet.run("fleet", "list").stdout
    fleet.pull("%", status=1)
    assert "only letters" in fleet.run("fleet", "init", "--database", "a`b", status=1).stderr


def test_credentials_stay_out_of_arguments_messages_and_files(fleet):
    spy = fleet.folder / "bin" / "curl"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >>arguments\nexec {shutil.which("curl")} "$@"\n')
    spy.chmod(0o755)
    (fleet.folder / "password").write_text(f"\ufeff{PASSWORD}\r\n")
    env = {"PATH": f"{spy.parent}:{os.environ['PATH']}", "DWELL_SERVER_USER": USER}
    said = fleet.record("--push", "--spool", "spool", "--env", "DWELL_*", "-o", "secret.rec",
                        "true", env={**env, "DWELL_SERVER_PASSWORD": PASSWORD}).stderr
    said += fleet.pull("true", env={**env, "DWELL_SERVER_PASSWORD_FILE": "password"}).stderr
    said += fleet.pull("true", env={**env, "DWELL_SERVER_PASSWORD": "unter"}, status=1).stderr
    said += fleet.pull("true", "--server", "http://me:unter@127.0.0.1:1", status=1).stderr
    assert "no credentials" in said and "assword" in said
    said += (fleet.folder / "arguments").read_text() + json.dumps(fleet.report("secret.rec"))
    assert "--config" in said and "unter" not in said.replace("counter", "")
    assert "no server" in fleet.pull("true", env={"DWELL_SERVER": ""}, status=1).stderr


def test_tls_is_verified(fleet):
    certificate = self_signed(fleet.folder / "certificate.pem")
    (fleet.folder / ".curlrc").write_text("insecure\n")
    with proxy(fleet.shards[0], certificate=certificate) as url:
        env = {"DWELL_SERVER": url, "CURL_HOME": str(fleet.folder)}
        assert "certificate" in fleet.run("fleet", "list", env=env, status=1).stderr
        fleet.run("fleet", "list", env={**env, "CURL_CA_BUNDLE": str(certificate)})


def test_the_spool_is_bounded_and_says_what_it_lost(fleet):
    nowhere = ("--server", f"http://127.0.0.1:{free_ports(1)[0]}", "--spool", "small", "--wait", 0)
    fleet.push("down", *nowhere, FILES[0], status=1)
    limit = max(4096, 3 * sum(path.stat().st_size for path in fleet.folder.glob("small/*/*")))
    said = fleet.push("down", *nowhere, "--spool-size", limit, *FILES[:1] * 9, status=1).stderr
    assert "cannot reach" in said and "lost" in said and "for the next push" in said
    assert 0 < sum(path.stat().st_size for path in fleet.folder.glob("small/*/*")) <= limit


def test_a_batch_that_is_always_refused_holds_up_no_other(fleet, spawn):
    with proxy(fleet.shards[0], refuses=b"unwelcome") as url:
        there = ("--server", url, "--spool", "stuck")
        said = fleet.push("unwelcome", *there, "--wait", 0, *FILES[2:], status=1).stderr
        assert "413" in said and "2 batches wait" in said
        refused = set(fleet.folder.glob("stuck/*/*"))
        fleet.push("welcome", *there, "--wait", 0, *FILES, status=1)
        push = spawn(fleet.program, "push", *there, "--wait", 100, cwd=fleet.folder,
                     env={**os.environ, "no_proxy": "*"})
        wait_until(lambda: set(fleet.folder.glob("stuck/*/*")) == refused, "the others are sent")
        push.kill()
    fleet.assert_pulls_the_merge("welcome")


@pytest.mark.parametrize("days", [29, 32])
def test_pushing_what_is_past_the_retention_warns(fleet, days):
    fleet.record("-q", "-o", "old.rec", "true",
                 prefix=("faketime", "--exclude-monotonic", "-f", f"-{days}d"))
    said = fleet.push("old", "old.rec").stderr
    assert ("will drop what is older than 30 days" in said) == (days > 30)


def test_recording_goes_on_while_the_server_hangs_and_is_pushed_as_it_goes(fleet, spawn):
    shard = fleet.shards[0]
    target = spawn(workload("mixed"), 100)
    os.kill(shard.process.pid, signal.SIGSTOP)
    try:
        fleet.record("--detach", "-p", target.pid, "--push", "--push-interval", 0.5,
                     "--spool", "spool", "--service", "live", "-o", "live.rec", "--engine", "perf")
        wait_until(fleet.spooled, "a bucket is complete")
        length_s = fleet.report("live.rec")["duration_s"]
        wait_until(lambda: fleet.report("live.rec")["duration_s"] > length_s + 0.5, "it records on")
    finally:
        os.kill(shard.process.pid, signal.SIGCONT)
    wait_until(lambda: fleet.pull("live", status=None).returncode == 0, "the bucket has arrived")
    fleet.run("stop", "-q", "live.rec")
    expected = fleet.report("live.rec")

    def has_it_all():
        fleet.pull("live")
        return fleet.report()["duration_s"] == pytest.approx(expected["duration_s"], abs=1e-6)
    wait_until(has_it_all, "the rest has arrived")
    for key in ("running_s", "runnable_s", "blocked_s"):
        assert total(fleet.report(), key) == pytest.approx(total(expected, key), rel=1e-3, abs=1e-3)
    fleet.push("live", "live.rec")
    fleet.pull("live")
    assert total(fleet.report(), "wall_s") == pytest.approx(total(expected, "wall_s"), rel=0.01)


def test_the_pusher_is_no_part_of_the_target(fleet):
    fleet.record("--push", "--spool", "spool", "--engine", "proc", "-o", "own.rec", "sleep", 0.3)
    assert [row["name"] for row in fleet.report("own.rec")["threads"]] == ["sleep"]
    fleet.pull("sleep")
    assert_same_totals(totals(fleet), totals(fleet, "own.rec"))


def test_one_server_its_retention_and_its_schema_version(fleet):
    alone, shard = ("--database", "alone"), fleet.shards[0]
    assert "fleet init" in fleet.pull("x", *alone, status=1).stderr
    fleet.run("fleet", "init", *alone, "--retention", "5d")
    fleet.push("kept", *alone, FILES[0])
    for days in (4, 7):
        shard.ask("INSERT INTO alone.times (service, time, covered_ns) "
                  f"SELECT 'aged {days}', now() - {days} * 86400, 1")
    assert "5 days" in fleet.run("fleet", "init", *alone).stderr
    listed = json.loads(fleet.run("fleet", "list", "--json", *alone).stdout)["services"]
    assert [row["service"] for row in listed] == ["aged 4", "kept"]
    assert "another --cluster" in fleet.run("fleet", "init", status=1).stderr

    shard.ask("TRUNCATE TABLE alone.stacks")
    fleet.pull("kept", *alone)
    report = fleet.report()
    assert report["stacks"]["lost_s"] == pytest.approx(total(fleet.report(FILES[0]), "wall_s"))
    assert any("lacks the stacks" in note for note in report["notes"])

    shard.ask("DROP TABLE alone.about")
    shard.ask("CREATE VIEW alone.about AS SELECT 2 AS schema")
    push = ("push", "--spool", "new", "--wait", 0, FILES[0])
    for command in (("fleet", "list"), ("fleet", "init"), push):
        assert "newer dwell" in fleet.run(*command, *alone, status=1).stderr


@pytest.fixture(scope="module")
def shops(fleet):
    """Two hosts with requests in three buckets each, and one that records none."""
    odd = "request /run/a'b turn=off\nrun 1ms main\nreply\nrequest 10.0.0.1:80\nrun 1ms main"
    for host, ms in (("shop1", 40), ("shop2", 90)):
        fleet.play(scripted_shop(ms, options=f"host={host}", idle_ms=250) + odd, f"{host}.rec")
    fleet.play("recording host=shop3 engine=perf\nprocess 10 /bin/shop\n"
               "thread 10 shop\nrun 9s main", "shop3.rec")
    fleet.run("merge", "-o", "shops.rec", "shop1.rec", "shop2.rec")
    return fleet


def has_requests(fleet):
    return rows(fleet, "SELECT has_requests FROM recording") == [(1,)]


def test_requests_come_back_whole_and_once(shops):
    for files in (["shop1.rec", "shop2.rec"], ["shops.rec", "shop3.rec"]):
        shops.push("requests", *files)
    shops.pull("requests", "--host", "shop1", "--host", "shop2", "--step", "10s")
    assert histograms(shops) == histograms(shops, "shops.rec") and has_requests(shops)
    shops.pull("requests", "--host", "shop1", "--to", "2026-01-01T12:00:09Z")
    assert 30 < rows(shops, "SELECT answered FROM addresses WHERE NOT outgoing")[0][0] < 45
    shops.pull("requests")
    assert not has_requests(shops)
    assert any("requests and calls of only" in note for note in shops.report()["notes"])


def test_an_insert_of_requests_that_is_always_refused_holds_up_no_times(shops):
    with proxy(shops.shards[0], refuses=b".requests (") as url:
        shops.push("barred", "--server", url, "--spool", "barred", "--wait", 0, "shop1.rec",
                   "shop2.rec", status=1)
    assert [path.suffix for path in shops.folder.glob("barred/*/*")] == [".requests"] * 2
    shops.pull("barred")
    assert_same_totals(totals(shops), totals(shops, "shops.rec"))


def test_tables_and_a_spool_from_before_requests(shops):
    """The first release made these tables, and this batch out of format-1.rec."""
    shard, older = shops.shards[0], ("--database", "older")
    for statement in (DATA / "fleet-1.sql").read_text().split(";"):
        shard.ask(statement)

    def what_older_hosts_use():
        return [shard.ask("SELECT * FROM older.about"),
                *(shard.ask(f"SHOW CREATE TABLE older.{name}") for name in ("times", "stacks"))]
    before = what_older_hosts_use()

    said = shops.push("early", *older, "shop1.rec", *["shop2.rec"] * 33).stderr
    assert "fleet init" in " ".join(said.split())
    assert [path.suffix for path in shops.spooled()] == [".requests"] * 3
    shops.pull("early", *older)
    assert_same_totals(totals(shops), totals(shops, "shops.rec"))
    assert not has_requests(shops) and not histograms(shops)

    shops.run("fleet", "init", *older)
    assert what_older_hosts_use() == before
    shutil.copy(DATA / "spool-1.batch", shops.spooled()[0].parent / "0-1.batch")
    assert "Sent 4 batches" in shops.run("push", *older, "--spool", "spool", "--wait", 100).stderr
    assert not shops.spooled()
    shops.pull("early", *older)
    assert histograms(shops) == histograms(shops, "shops.rec") and has_requests(shops)
    shops.pull("released", *older)
    for key in ("running_s", "runnable_s", "blocked_s"):
        assert total(shops.report(), key) == pytest.approx(
            total(shops.report(DATA / "format-1.rec"), key), abs=1e-5)
    assert seconds_in(shops.folded(), "churn") > 0
    assert not has_requests(shops)


def test_python_frames_keep_their_type_and_roles(fleet, spawn):
    def frames(name):
        printed = subprocess.check_output([BUILD / "tests" / "print_frames", fleet.folder / name])
        return {tuple(line.split("\t")) for line in printed.decode().splitlines()}
    interpreted, library = "3", "8"
    process = spawn("/usr/bin/python3", "-c", "import subprocess; subprocess.run('cat')",
                    stdin=subprocess.PIPE)
    with process.stdin:
        recorder = fleet.start(spawn, "-p", process.pid, "-o", "python.rec")
        wait_until(lambda: "Popen.wait" in fleet.run("export", "--format", "folded", "python.rec",
                                                     status=None).stdout, "its stack is there")
        recorder.terminate(), recorder.wait()
    fleet.push("python", "python.rec")
    fleet.pull("python")
    pulled = frames("dwell.rec")
    assert pulled <= frames("python.rec")
    assert {("Popen.wait", interpreted, library), ("<module>", interpreted, "0")} <= pulled
