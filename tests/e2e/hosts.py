"""Real recordings from hosts of different names, and ways to compare what they add up to."""
from collections import Counter

import pytest

from harness import STATES


def record_on(dwell, host, name, *args, **options):
    """The host's name is set in a UTS namespace of its own, which needs root."""
    inside = ("unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', host)
    dwell.record("-q", "-o", name, *args, prefix=inside, **options)
    return dwell.folder / name


def totals(dwell, *args):
    """Seconds and switches, by each key that survives a merge or a server."""
    report = dwell.report(*args)
    sums = Counter()
    for row in report["threads"]:
        for key in (*(f"{state}_s" for state in STATES), "switches"):
            sums[row["name"], key] += row[key]
    for row in report["objects"]:
        sums[row["kind"], row["object"], row["operation"]] += row["seconds"]
    for thread, frames, seconds in dwell.folded(*args):
        sums[thread, *frames] += seconds
    return sums


def assert_same_totals(got, expected):
    """Folded stacks are rounded to the microsecond."""
    assert expected
    for key in got.keys() | expected.keys():
        assert got[key] == pytest.approx(expected[key], abs=1e-5), key
