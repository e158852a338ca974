"""churning.py SECONDS SHARE: short-lived processes and threads, each with new arguments, names,
ports and paths, and now and then a new program. It uses that share of one CPU."""
import ctypes
import itertools
import os
import shutil
import socket
import subprocess
import sys
import threading
import time

PR_SET_NAME = 15
LIBC = ctypes.CDLL(None)


def serve(server, number):
    LIBC.prctl(PR_SET_NAME, f"job-{number}".encode())
    with server.accept()[0] as connection:
        time.sleep(0.001)
        connection.send(b"x")


def talk(number):
    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve, args=(server, number))
        thread.start()
        with socket.create_connection(server.getsockname()) as client:
            client.recv(1)
        thread.join()


def pipe_through(program, number):
    path = f"fifo-{number}"
    os.mkfifo(path)
    reader = subprocess.Popen([program, path], stdout=subprocess.DEVNULL)
    with open(path, "w"):
        time.sleep(0.001)
    reader.wait()
    os.unlink(path)


def churn(seconds, share):
    start = time.monotonic()
    for number in itertools.count():
        program = shutil.copy(shutil.which("cat"), f"./cat-{number}") if number % 5 == 0 else "cat"
        pipe_through(program, number)
        if program != "cat":
            os.unlink(program)
        talk(number)
        subprocess.run(["true", *(os.urandom(40).hex() for _ in range(10))], check=True)
        elapsed = time.monotonic() - start
        if elapsed > seconds:
            return number + 1
        time.sleep(max(0, sum(os.times()[:4]) / share - elapsed))


if __name__ == "__main__":
    print("truth rounds", churn(float(sys.argv[1]), float(sys.argv[2])))
