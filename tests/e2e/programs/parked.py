"""Parks threads at known places, prints what Python says their stacks are, and waits for stdin.

With the argument `fork`, a forked child does all that.
"""
import json
import os
import queue
import sys
import threading
import time

held, held_again = threading.Lock(), threading.RLock()


class Till:
    def add_up(self, depth):
        if depth:
            return self.add_up(depth - 1)
        return time.sleep(
            3600)

    def __init__(self, parks=False):
        if parks:
            time.sleep(3600)


def deep():
    Till().add_up(300)


def constructing():
    for parks in [False] * 100 + [True]:  # by then the call is specialized
        Till(parks)


def through_c():
    def größe(item):
        time.sleep(3600)
    sorted([1, 2], key=größe)


def generating():
    def 生成():
        yield time.sleep(3600)

    def outer():
        yield from 生成()
    for _ in outer():
        pass


def locking():
    with held:
        pass


def locking_again():
    with held_again:
        pass


def waiting():
    condition = threading.Condition()
    with condition:
        condition.wait()


def getting():
    queue.Queue().get()


def joining():
    threading.main_thread().join()


def stack_of(frame):
    calls = []
    while frame:
        code = frame.f_code
        calls.append([getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    return calls[::-1]


def switches_if_asleep(thread):
    with open(f"/proc/self/task/{thread.native_id}/status") as file:
        status = file.read()
    return "State:\tS" in status and status[status.index("voluntary_ctxt"):]


def wait_until_parked(threads):
    """One that only waited for the GIL would have moved while this thread slept."""
    before, now = None, [False]
    while now != before or not all(now):
        time.sleep(0.02)
        before, now = now, [switches_if_asleep(thread) for thread in threads]


def main():
    if sys.argv[1:] == ["fork"] and os.fork():
        os.wait()
        return
    held.acquire()
    held_again.acquire()
    threads = [threading.Thread(target=place, name=place.__name__, daemon=True)
               for place in (deep, constructing, through_c, generating, locking, locking_again,
                             waiting, getting, joining)]
    for thread in threads:
        thread.start()
    wait_until_parked(threads)
    frames = sys._current_frames()
    said = {thread.name: {"tid": thread.native_id, "stack": stack_of(frames[thread.ident])}
            for thread in threads}
    print(json.dumps(said), flush=True)
    sys.stdin.read()
    os._exit(0)


main()
