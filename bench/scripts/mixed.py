"""mixed.py SECONDS: computes and waits in several ways, and prints the time that each took."""
import os
import socket
import sys
import threading
import time


def compute():
    total = 0
    for number in range(60000):
        total += number * number


def nap():
    time.sleep(0.003)


def fetch_reply():
    near.send(b"?")
    near.recv(1)


def read_pipe():
    os.write(ask, b"?")
    os.read(answers, 1)


def take_lock():
    requested.release()
    granted.acquire()


def serve(receive, answer, seconds):
    def loop():
        while True:
            receive()
            time.sleep(seconds)
            answer()
    threading.Thread(target=loop, daemon=True).start()


near, far = socket.socketpair()
(questions, ask), (answers, reply) = os.pipe(), os.pipe()
requested, granted = threading.Lock(), threading.Lock()
requested.acquire()
granted.acquire()
serve(lambda: far.recv(1), lambda: far.send(b"!"), 0.004)
serve(lambda: os.read(questions, 1), lambda: os.write(reply, b"!"), 0.001)
serve(requested.acquire, granted.release, 0.002)

truth = dict.fromkeys((compute, nap, fetch_reply, read_pipe, take_lock), 0.0)
while sum(truth.values()) < float(sys.argv[1]):
    for function in truth:
        began = time.perf_counter()
        function()
        truth[function] += time.perf_counter() - began
for function, seconds in truth.items():
    print("truth", function.__name__, seconds)
