"""calls.py SECONDS: makes brief calls in three chains. Only a1 calls a2, only a2 a3, and so on."""
import sys
import time

for chain in "abc":
    exec(f"def {chain}4(): return sum(range(10))")
    for depth in (3, 2, 1):
        exec(f"def {chain}{depth}(): return {chain}{depth + 1}() + 1")
chains = [globals()[chain + "1"] for chain in "abc"] * 1000


def drive(until: float) -> None:
    while time.monotonic() < until:
        for first in chains:
            first()


drive(time.monotonic() + float(sys.argv[1]))
