"""Computes and sleeps for 100 ms, and prints the time that took."""
import time


def work(until: float) -> None:
    while time.monotonic() < until:
        sum(number * number for number in range(50000))
        time.sleep(0.002)


began = time.monotonic()
work(began + 0.1)
print("truth work", time.monotonic() - began)
