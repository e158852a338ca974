"""Computes 50 frames deep for ever, and writes a byte after each piece of work."""
import os


def descend(depth: int) -> int:
    return descend(depth - 1) if depth else sum(number * number for number in range(5000))


while True:
    descend(48)
    os.write(1, b".")
