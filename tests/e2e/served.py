"""A recording's requests, and the checks on workloads/servers.c, which hold on any kernel."""
import subprocess
from collections import namedtuple

from harness import BUILD, truths

CALL, UNANSWERED, OPEN, ARRIVAL_UNSEEN, ONE_WAY, RESUMED, OUT_OF_TURN, INFERRED = (
    1 << bit for bit in range(8))
ON_LISTENER, ON_INBOUND, ON_OUTBOUND, THREAD_AWAITS, PROCESS_AWAITS = (
    1 << bit for bit in range(16, 21))
MODELS = ("threads", "pool", "loop", "ipv6", "processes", "brief", "brief_unix")
CLOCKS_NS = 1000  # BPF reads the clock without its lock, and the workload prints doubles

Request = namedtuple("Request", "address flags start end connection number weight reader sender "
                                "read parent_connection parent_number calls")
Bar = namedtuple("Bar", "address flags count low width ns")
Wait = namedtuple("Wait", "address flags tid")
Times = namedtuple("Times", "asked read replying replied reader sender")


class Recorded:
    def __init__(self, file):
        self.requests, self.bars, self.waits = [], [], []
        printed = subprocess.run([BUILD / "tests" / "print_requests", file], check=True,
                                 stdout=subprocess.PIPE, text=True).stdout
        for sort, address, *fields in (line.split("\t") for line in printed.splitlines()):
            if sort == "request":
                calls = dict(zip(fields[11::2], map(int, fields[12::2])))
                self.requests.append(Request(address, *map(int, fields[:11]), calls))
            elif sort == "bar":
                self.bars.append(Bar(address, *map(int, fields)))
            else:
                self.waits.append(Wait(address, *map(int, fields)))

    def count(self, address, flags=0):
        return sum(bar.count for bar in self.bars if (bar.address, bar.flags) == (address, flags))

    def listed(self, address, side=0):
        """Those that are counted too."""
        return [one for one in self.requests
                if one.address == address and one.flags & CALL == side and one.weight]


class Served(Recorded):
    """With what `servers` printed."""

    def __init__(self, file, output):
        super().__init__(file)
        self.truth = {key: value * 1e9 for key, value in truths(output).items()}
        self.address, self.times = {}, {}
        for sort, case, rest in (line.split(" ", 2) for line in output.splitlines()):
            if sort == "address":
                self.address[case] = rest
            elif sort == "times":
                *moments, reader, sender = rest.split()
                self.times.setdefault(case, []).append(
                    Times(*(float(moment) * 1e9 for moment in moments), int(reader), int(sender)))


def fits(request, times):
    """A send whose hook came after the next read has no thread."""
    return (times.asked - CLOCKS_NS <= request.start <= request.read <= times.read + CLOCKS_NS
            and times.replying - CLOCKS_NS <= request.end <= times.replied + CLOCKS_NS
            and request.reader == times.reader and request.sender in (times.sender, 0))


def check_every_request_and_call_is_counted(served):
    for model in MODELS:
        address, made = served.address[model], len(served.times[model])
        assert (served.count(address), served.count(address, CALL)) == (made, made), model
        assert {bar.flags for bar in served.bars if bar.address == address} == {0, CALL}, model


def check_each_lies_within_what_the_two_sides_measured(served):
    for model in MODELS:
        listed = served.listed(served.address[model])
        assert len({(one.connection, one.number) for one in listed}) == len(listed)
        assert any(one.sender and not one.flags & ARRIVAL_UNSEEN for one in listed), model
        for request in listed:
            assert any(fits(request, times) for times in served.times[model]), (model, request)


def check_no_slow_one_is_missed(served):
    for model in MODELS:
        slow = [times for times in served.times[model] if times.replying - times.read > 11e6]
        whole = [one for one in served.listed(served.address[model]) if one.weight == 1]
        assert slow and all(any(fits(one, times) for one in whole) for times in slow), model


def check_the_histogram_adds_up_to_the_time_measured(served):
    for model in MODELS:
        address = served.address[model]
        bars = [bar for bar in served.bars if (bar.address, bar.flags) == (address, 0)]
        least = sum(times.replying - times.read - CLOCKS_NS for times in served.times[model])
        most = sum(times.replied - times.asked + CLOCKS_NS for times in served.times[model])
        assert least * 0.999 <= sum(bar.ns for bar in bars) <= most * 1.001, model


def check_a_farewell_neither_is_nor_extends_a_request(served):
    for side in 0, CALL:
        only, = served.listed(served.address["expiry"], side)
        assert only.end <= served.truth["expiry_answered"] + CLOCKS_NS


def check_a_client_that_gives_up_leaves_a_lower_bound(served):
    for side in 0, CALL:
        for case in "timeout_unix", "timeout":
            only, = served.listed(served.address[case], side)
            assert only.flags & UNANSWERED and served.count(only.address, side) == 0
            assert served.count(only.address, side | UNANSWERED) == 1
        assert only.end - only.start >= 30e6


def check_a_greeting_is_no_request(served):
    for side in 0, CALL:
        only, = served.listed(served.address["greeting"], side)
        assert only.start >= served.truth["greeted"] - CLOCKS_NS


def check_a_connection_that_has_pipelined_is_not_trusted_again(served):
    for case in "pipeline", "pipeline_unix":
        address = served.address[case]
        assert served.count(address) in (6, 7)  # the seventh, if a pause has ended it in time
        assert served.count(address) + served.count(address, OUT_OF_TURN) == 13


def check_sendfile_is_an_answer(served):
    only, = served.listed(served.address["sendfile"])
    last = max(one.end for one in served.requests if one.connection == only.connection)
    assert not only.flags & UNANSWERED and last >= served.truth["download_began"]


def check_a_request_counts_its_calls_though_they_are_thinned(served):
    database, queries = served.address["database"], round(served.truth["queries"] / 1e9)
    for case, flags in ("queries", 0), ("pooled_queries", INFERRED):
        assert [(one.calls, one.flags & INFERRED) for one in served.listed(served.address[case])
                ] == [({database: queries}, flags)] * 3
    parents = {(one.parent_connection, one.parent_number) for one in served.listed(database, CALL)}
    assert parents - {(0, 0)} <= {(one.connection, one.number)
                                  for one in served.listed(served.address["queries"])}
    assert parents - {(0, 0)} and served.count(database, CALL) == 6 * queries


CHECKS = [check for name, check in list(globals().items()) if name.startswith("check_")]
