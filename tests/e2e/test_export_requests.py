"""Requests and calls in the sqlite and perfetto exports, read back by their real readers."""
import json
from pathlib import Path

import pytest

from harness import DATA, Dwell
from readers import perfetto_folder
from shops import ADDRESS, PEER, rows, shop
from test_export_traces import export, output_of

MS = 10**6


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    dwell = Dwell(tmp_path_factory.mktemp("requests"))
    dwell.play(shop() + "request 10.0.0.1:80\nrun 3ms main;crash")
    return dwell


def test_sqlite_has_the_figures_of_each_address(served):
    assert rows(served, "SELECT address, outgoing, answered, unanswered, median_ns, p99_ns, "
                        "(SELECT sum(count) FROM latencies WHERE address_id = id) "
                        "FROM addresses") == [(ADDRESS, 0, 100, 1, 2 * MS, 41 * MS, 100),
                                              (PEER, 1, 2, 0, 40 * MS, 40 * MS, 2)]
    assert rows(served, "PRAGMA foreign_key_check") == []


def test_sqlite_ties_a_request_to_its_thread_and_its_calls(served):
    assert rows(served, "SELECT name, r.start_ns, r.duration_ns, c.duration_ns, s.address, s.count "
                        "FROM requests r JOIN requests c ON c.parent_id = r.id "
                        "JOIN request_calls s ON request_id = r.id "
                        "JOIN threads t ON t.id = r.sender_id ORDER BY 2") == [
        ("shop", MS, 41 * MS, 40 * MS, PEER, 1), ("helper", 2 * MS, 41 * MS, 40 * MS, PEER, 1)]
    assert rows(served, "SELECT answered FROM requests JOIN threads t ON t.id = reader_id "
                        "ORDER BY 1", "--thread", "helper") == [(0,), (1,), (1,)]


def test_a_filter_of_requests_leaves_those_and_their_calls(served):
    query = "SELECT duration_ns / 1000000 FROM requests WHERE answered ORDER BY 1"
    assert rows(served, query, "--slower-than", "20ms") == [(40,), (40,), (41,), (41,)]
    (chosen,), = rows(served, "SELECT min(parent_id) FROM requests")
    assert rows(served, query, "--request", chosen) == [(40,), (41,)]


def test_sqlite_tells_no_requests_from_none_recorded(served):
    query = "SELECT has_requests, (SELECT count(*) FROM addresses) FROM recording"
    assert rows(served, query) == [(1, 2)]
    assert rows(served, query, DATA / "format-1.rec") == [(0, 0)]


@pytest.mark.readers
def test_perfetto_gives_requests_that_overlap_a_track_each(served):
    slices, errors = json.loads(output_of(
        "node", Path(__file__).with_name("trace_processor.mjs"), perfetto_folder(),
        export(served, "perfetto"),
        "SELECT t.name, s.name, dur, count(*), count(DISTINCT track_id), max(depth) FROM slice s "
        "JOIN track t ON t.id = track_id WHERE category IN ('request', 'call') "
        "AND s.name <> 'unanswered' GROUP BY 1, 2, 3",
        "SELECT name FROM stats WHERE severity <> 'info' AND value > 0"))
    assert slices == [[f"calls to {PEER}", "call", 40 * MS, 2, 2, 0],
                      [f"requests at {ADDRESS}", "request", 2 * MS, 98, 1, 0],
                      [f"requests at {ADDRESS}", "request", 41 * MS, 2, 2, 0]]
    assert errors == []
