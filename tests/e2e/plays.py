"""Scripts for Dwell.play() that the tests of the page, the exports and `why` share."""
from urllib.parse import quote

START = "_start;__libc_start_main;__libc_start_call_main;main"
THREAD_START = "clone3;start_thread"


def word(name):
    """Any name, as one word of a script."""
    return quote(name, safe="/")


def in_kernel(function, *calls):
    """The rest of a stack that waits in a system call."""
    return ";".join([function, *(f"{call}_[k]" for call in (
        "do_syscall_64", f"ksys_{function}", *calls, "schedule", "__schedule"))])


SLEEP = in_kernel("nanosleep", "hrtimer_nanosleep", "do_nanosleep")
READ = in_kernel("read", "vfs_read", "pipe_read")
RECEIVE = in_kernel("recv", "sock_recvmsg", "inet_recvmsg", "tcp_recvmsg", "sk_wait_data")
FUTEX = in_kernel("syscall", "do_futex", "futex_wait", "futex_wait_queue")
SYNC = in_kernel("fsync", "vfs_fsync_range", "ext4_sync_file", "jbd2_log_wait_commit")

# Whom mixed waits for, where and on what; that thread's work; and where it waits for more.
HELPERS = {
    "server": ("fetch_reply", RECEIVE, "network:127.0.0.1:7000", "serve;answer",
               f"serve;{RECEIVE} on=network:127.0.0.1:41000"),
    "producer": ("read_pipe", READ, "pipe", "produce;make_goods", f"produce;{READ} on=pipe"),
    "bookkeeper": ("take_lock", f"pthread_mutex_lock;{FUTEX}", "lock:ledger_lock",
                   "keep_books;hold_ledger", f"keep_books;sem_wait;{FUTEX} on=condition:wanted"),
}


def mixed(rounds, name="mixed", nap="nap", pid=10, cpu=0):
    """A main thread that computes and waits in five ways, and three that it waits for, each on a
    CPU of its own. A round takes about 50 ms, and no two waits are equally long."""
    clocks = dict.fromkeys(("main", *HELPERS), 0)
    steps = {thread: [] for thread in clocks}
    tids = {thread: pid + place for place, thread in enumerate(clocks)}

    def add(thread, verb, us, rest):
        clocks[thread] += us
        root = START if thread == "main" else THREAD_START
        place = f" cpu={cpu + tids[thread] - pid}" if verb == "run" else ""
        steps[thread].append(f"{verb} {us}us {root};{rest}{place}")

    def ask(helper, us):
        function, call, on, work, idle = HELPERS[helper]
        add(helper, "wait", clocks["main"] + 100 - clocks[helper],
            f"{idle} by={pid}:{START};{function}")
        add(helper, "ready", 20, f"{idle.split()[0]} by=idle")
        add(helper, "run", 280, work)
        add(helper, "wait", us, f"{work};{SLEEP} on=sleep by=timer")
        add(helper, "run", 200, work)
        add("main", "run", 200, function)
        add("main", "wait", us + 300,
            f"{function};{call} on={on} by={tids[helper]}:{THREAD_START};{work}")
        add("main", "ready", 30, f"{function};{call} by=idle")

    for helper in HELPERS:
        add(helper, "run", 10, "set_name")
    for turn in range(rounds):
        more = 37 * turn
        add("main", "run", 12000 + more, f"compute@mixed.c:20 count:page-faults={10 + turn}")
        add("main", "wait", 5000 + more, f"{word(nap)}@mixed.c:30;{SLEEP} on=sleep by=timer")
        for place, helper in enumerate(HELPERS):
            ask(helper, 6000 + 2000 * place + more)
        add("main", "run", 100, "sync_file")
        add("main", "wait", 7000 + more, f"sync_file;{SYNC} on=disk:/var/ledger by=disk")
    add("main", "run", 1000, "report")
    for helper, (*_, idle) in HELPERS.items():
        add(helper, "wait", clocks["main"] - 500 - clocks[helper],
            f"{idle} by={pid}:{START};report")
        add(helper, "ready", 20, f"{idle.split()[0]} by=idle")
        add(helper, "run", 100, "leave")
    lines = [f"process {pid} /bin/{word(name)} {rounds}"]
    for thread, tid in tids.items():
        lines += [f"thread {tid} {word(name) if thread == 'main' else thread}", *steps[thread]]
    return "\n".join(lines) + "\n"


# Twenty calls of 100 ms. On the path, `chain` has 2 ms of each, `frontend` 32 and `backend` 66.
CHAIN = """
process 10 /bin/chain
thread 10 chain
repeat 20
  run 1ms main;call;write count:page-faults=1200
  wait 98ms main;call;read on=pipe by=11:frontend;write
  run 1ms main;check
end
thread 11 frontend
repeat 20
  wait 1ms frontend;read on=pipe by=10:main;call;write
  run 30ms frontend;encode@chain.c:40 cpu=1
  wait 66ms frontend;call;read on=pipe by=20:main;backend;write
  run 3ms frontend;write cpu=1 count:page-faults=1300
end
thread 12 bystander
run 2s bystander;spin cpu=3
thread 13 idle
wait 2s idle;pause on=sleep
process 20 /bin/chain parent=10
thread 20 backend
repeat 20
  wait 31ms main;backend;read on=pipe by=11:frontend;call;write
  run 4ms main;backend;parse cpu=2
  wait 60ms main;backend;seek_record@chain.c:25;nanosleep on=sleep by=timer
  run 5ms main;backend;write cpu=2
end
"""

POLLED = "recording engine=proc timeline=off\n"
