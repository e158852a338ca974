"""One thread sleeps in C without letting go of the GIL, and another wants it. Ends with stdin."""
import ctypes
import os
import threading
import time


def starve():
    has_begun.set()
    while True:
        time.sleep(0.001)


def hog():
    libc = ctypes.PyDLL(None)  # unlike CDLL, it keeps the GIL during a call
    libc.system(b"echo holding; cat")


has_begun = threading.Event()
threading.Thread(target=starve, daemon=True).start()
has_begun.wait()
hog()
os._exit(0)
