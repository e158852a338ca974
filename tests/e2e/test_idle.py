"""Waits for new work are set apart, and no others."""
import json
import re
import socket

import pytest

from harness import wait_until_asleep

SERVER = """
recording attached=yes cut=1s
process 10 /bin/shop
thread 10 shop
wait 2s main;supervise;wait4 on=child
thread 11 loop
repeat 20
  wait 30ms loop;epoll_wait on=network:10.0.0.9:40001 {inbound}
  run 1ms loop;parse
  wait 20ms loop;epoll_wait on=network:10.0.0.9:40002 {inbound}
  run 1ms loop;parse
end
thread 12 worker
repeat 20
  wait 40ms work;take_job;pthread_cond_wait on=condition:jobs by=11
  run 2ms work;job;render
  wait 7ms work;job;query;recv on=network:10.0.0.7:5432 {outbound}
  wait 3ms work;job;fetch;await_result;pthread_cond_wait on=condition:result
end
thread 13 janitor
repeat 4
  wait 300ms tidy;nanosleep on=sleep by=timer
  wait 2ms tidy;compact;nanosleep on=sleep by=timer
end
"""
IDLE = {"supervise", "loop", "take_job", "tidy"}


def idle_functions(dwell, *selection):
    return {wait["function"] for wait in dwell.report(*selection)["waits"] if wait["idle_s"]}


def subject(dwell):
    return int(re.search(r"\(thread (\d+)\)", dwell.run("why").stdout)[1])


@pytest.fixture(params=[("side=inbound", "side=outbound"), ("", "")], ids=["sides", "no sides"])
def server(dwell, request):
    dwell.play(SERVER.format(inbound=request.param[0], outbound=request.param[1]))
    return dwell


def test_a_servers_idle_waits(server):
    assert idle_functions(server) == IDLE
    glimpse = "--from", "0.25", "--to", "0.26", "--thread", "janitor"
    assert idle_functions(server, *glimpse) == {"tidy"}
    assert {(row["object"], row["direction"]) for row in server.report()["objects"]
            if row["kind"] == "network"} == {
        ("tcp 10.0.0.9:40001", "inbound"), ("tcp 10.0.0.9:40002", "inbound"),
        ("tcp 10.0.0.7:5432", "outbound")}


def test_every_reader_passes_over_them(server):
    longest = server.report("--longest", 100)["longest"]
    assert {wait["function"] for wait in longest} == {"query", "await_result", "compact"}
    assert server.report("--longest", 1, "--state", "blocked")["longest"][0]["idle"]
    assert subject(server) == 12
    busy, idle = server.run("report").stdout.split("Idle waits")
    assert re.search(r"Call paths\n.*\n.* query ", busy) and "take_job" not in busy
    assert "supervise" in idle
    objects = server.run("report", "--by", "object").stdout
    assert objects.index("tcp 10.0.0.7:5432") < objects.index("any client or event")
    assert "10.0.0.9" not in objects


def test_printed_times_can_be_pasted(server):
    first, = server.report("--longest", 1)["longest"]
    zone = {"TZ": "NZST-12"}  # where the recording begins at midnight
    table = server.run("report", "--longest", 1, env=zone).stdout
    began, = re.findall(r"\d\d:\d\d:\d\d\.\d+", table)
    for text in began, first["time"], first["start_s"]:
        report = json.loads(server.run("report", "--json", "--from", text, env=zone).stdout)
        assert report["from_s"] == pytest.approx(first["start_s"], abs=1e-3)


def test_a_loop_with_a_call_outstanding_is_not_idle(dwell):
    dwell.play("""
        recording attached=yes
        process 10 /bin/proxy
        thread 10 proxy
        repeat 10
          wait 30ms loop;epoll_wait on=network:10.0.0.9:40001 side=inbound
          request 10.0.0.1:80
          run 1ms loop;parse
          wait 20ms loop;epoll_wait on=poll awaits=thread
          reply
          run 1ms loop;parse
        end
    """)
    assert {(wait["operation"], round(wait["seconds"], 3), round(wait["idle_s"], 3))
            for wait in dwell.report()["waits"]} == {("receive", 0.3, 0.3), ("reply", 0.2, 0)}
    assert "tcp from 10.0.0.9:40001" in dwell.run("report", "--by", "object").stdout


@pytest.mark.parametrize("attached", ["yes", "no"])
@pytest.mark.parametrize("kind", ["sleep", "pipe", "child"])
def test_a_plain_programs_waits_are_its_answer(dwell, kind, attached):
    dwell.play(f"""
        recording attached={attached}
        process 10 /bin/plain
        thread 10 plain
        repeat 10
          wait 90ms main;pause_here on={kind}
          run 10ms main;compute
        end
        thread 11 helper
        wait 1s help;park on=condition
    """)
    assert idle_functions(dwell) == {"park"} and subject(dwell) == 10


@pytest.mark.parametrize("kind", ["lock", "condition", "pipe"])
def test_a_sleep_that_another_thread_waits_for_is_not_idle(dwell, kind):
    dwell.play(f"""
        process 10 /bin/plain
        thread 10 plain
        repeat 10
          wait 100ms main;take on={kind} by=11
        end
        thread 11 maker
        repeat 10
          wait 99ms make;doze on=sleep by=timer
          run 1ms make;give
        end
    """)
    assert idle_functions(dwell) == set()


PARKED = """
import socket, sys, threading
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
client, call = listener.accept()[0], socket.create_connection(("127.0.0.1", int(sys.argv[1])))
for target, *arguments in (client.recv, 1), (call.recv, 1):
    threading.Thread(target=target, args=arguments).start()
print("parked", flush=True)
"""


def test_each_engine_tells_a_client_from_a_server(each_engine, spawn):
    with socket.create_server(("127.0.0.1", 0)) as upstream:
        port = upstream.getsockname()[1]
        program = spawn("/usr/bin/python3", "-c", PARKED, port, cwd="/", **each_engine.user)
        with socket.create_connection(("127.0.0.1", int(program.stdout.readline()))) as client:
            assert program.stdout.readline() == "parked\n"
            wait_until_asleep(program.pid)
            each_engine.record("-p", program.pid, "-d", "0.3")
            waits = {wait["object"]: (wait["direction"], wait["idle_s"] > 0)
                     for wait in each_engine.report()["waits"]}
            assert waits[f"tcp 127.0.0.1:{port}"] == ("outbound", False)
            assert waits[f"tcp 127.0.0.1:{client.getsockname()[1]}"] == ("inbound", True)
