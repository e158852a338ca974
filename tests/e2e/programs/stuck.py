"""Threads that each wait for one thing. Prints what, by thread id, as a line of JSON."""
import contextlib
import fcntl
import json
import os
import select
import socket
import subprocess
import threading
import time

expected, kept = {}, []


def wait(label, kind, name, operation, function, *args):
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    expected[thread.native_id] = [label, kind, name, operation]


def connection(host="127.0.0.1", family=socket.AF_INET):
    server = socket.create_server((host, 0), family=family)
    client = socket.create_connection(server.getsockname()[:2])
    kept.extend([server, client, server.accept()])
    return client, server.getsockname()[1]


def poller(maker, *files):
    polling = maker()
    for file in files:
        polling.register(file, select.POLLIN)
    return polling.poll


def helper(*argv, **options):
    """It ends when we do."""
    kept.append(subprocess.Popen(argv, stdin=subprocess.PIPE, **options))
    return kept[-1]


def internet():
    client, port = connection()
    wait("recv", "network", f"tcp 127.0.0.1:{port}", "receive", client.recv, 1)
    client, port = connection()
    wait("send", "network", f"tcp 127.0.0.1:{port}", "send", client.sendall, bytes(64 << 20))
    with contextlib.suppress(OSError):  # a machine may have no IPv6
        client, port = connection("::1", socket.AF_INET6)
        wait("ipv6", "network", f"tcp [::1]:{port}", "receive", client.recv, 1)
    server = socket.create_server(("127.0.0.1", 0))
    wait("accept", "network", f"tcp at 127.0.0.1:{server.getsockname()[1]}", "accept",
         server.accept)
    server, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
    server.bind(("127.0.0.1", 0))
    client.connect(server.getsockname())
    kept.append(server)
    wait("udp", "network", f"udp 127.0.0.1:{server.getsockname()[1]}", "receive", client.recv, 1)


def polls():
    (client, port), (other, _), (idle, _) = connection(), connection(), os.pipe()
    peer = f"tcp 127.0.0.1:{port}"
    wait("poll one", "network", peer, "receive", poller(select.poll, client))
    wait("poll timed", "network", peer, "poll", poller(select.poll, client), 1e6)
    wait("select", "network", peer, "poll", select.select, [client, idle], [], [])
    wait("epoll", "network", peer, "poll", poller(select.epoll, idle, client))
    wait("two peers", "poll", None, None, poller(select.epoll, client, other))
    wait("timed pipe", "poll", None, None, poller(select.poll, idle), 1e6)


def local():
    path = os.path.abspath("desk.sock")
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind(path)
    server.listen()
    client.connect(path)
    kept.extend([server, server.accept()])
    wait("unix", "network", f"unix {path}", "receive", client.recv, 1)
    ours, theirs = socket.socketpair()
    helper("sort", stdout=theirs)
    theirs.close()
    wait("pair", "network", "unix with sort", "receive", ours.recv, 1)
    child = helper("cat", stdout=subprocess.PIPE)
    wait("pipe", "pipe", "pipe with cat", "read", os.read, child.stdout.fileno(), 1)
    wait("child", "child", "cat", None, os.waitpid, child.pid, 0)
    path = os.path.abspath("ledger")
    holder = helper("flock", "-o", path, "sh", "-c", "echo; read line", stdout=subprocess.PIPE)
    holder.stdout.read(1)
    wait("flock", "lock", path, "lock", fcntl.flock, open(path), fcntl.LOCK_EX)


internet()
polls()
local()
print(json.dumps(expected), flush=True)
time.sleep(600)
