"""The names of events, event lists, and `dwell events`."""
import json
import os
from pathlib import Path

import pytest
from harness import ROOT

HARDWARE, SOFTWARE, CACHE, RAW = 0, 1, 3, 4
FAULTS = '<ps_hwpc_event type="native" name="page-faults"/>'


def events(dwell, *args, pmu=None):
    prefix = ["env", f"LIBPFM_FORCE_PMU={pmu}"] if pmu else []
    listed = json.loads(dwell.run("events", "--json", *args, prefix=prefix).stdout)["events"]
    by_name = {event["name"]: event for event in listed}
    assert len(by_name) == len(listed)
    return by_name


def encodings(by_name):
    return {name: [(term["factor"], term["type"], int(term["config"], 16))
                   for term in event["terms"]] for name, event in by_name.items()}


def event_list(body=FAULTS, attributes="", prologue=""):
    return (f'<?xml version="1.0"?>\n{prologue}\n<ps_hwpc_eventlist class="PAPI" {attributes}>\n'
            f"{body}\n</ps_hwpc_eventlist>\n")


def test_perf_names_in_any_case_count_once(dwell):
    found = events(dwell, "-e", "FAULTS,page-faults, CS", "-e",
                   "cpu-cycles:U,l1-dcache-load-misses,dtlb-stores:k,R01C2,papi_tot_ins")
    assert encodings(found) == {
        "page-faults": [(1, SOFTWARE, 2)], "context-switches": [(1, SOFTWARE, 3)],
        "cycles:u": [(1, HARDWARE, 0)], "L1-dcache-load-misses": [(1, CACHE, 0x10000)],
        "dTLB-stores:k": [(1, CACHE, 0x103)], "r1c2": [(1, RAW, 0x1c2)],
        "PAPI_TOT_INS": [(1, HARDWARE, 1)]}


@pytest.mark.parametrize("pmu, names, expected", [
    ("skx", "l2_rqsts.miss,uops_issued:any:C=1:i=1,PAPI_BR_PRC,PAPI_DP_OPS,RETIRED_INSTRUCTIONS", {
        "L2_RQSTS:MISS": [(1, RAW, 0x3f24)], "UOPS_ISSUED:ANY:c=1:i=1": [(1, RAW, 0x180010e)],
        "PAPI_BR_PRC": [(1, RAW, 0x1c4), (-1, RAW, 0x1c5)],
        "PAPI_DP_OPS": [(1, RAW, 0x1c7), (2, RAW, 0x4c7), (4, RAW, 0x10c7), (8, RAW, 0x40c7)],
        "RETIRED_INSTRUCTIONS": []}),
    ("spr", "PAPI_BR_CN,PAPI_L1_TCM,PAPI_L3_TCM", {
        "PAPI_BR_CN": [(1, RAW, 0x11c4)], "PAPI_L1_TCM": [(1, RAW, 0x151), (1, RAW, 0xe424)],
        "PAPI_L3_TCM": [(1, HARDWARE, 3)]}),
    ("amd64_fam19h_zen4", "retired_instructions,PAPI_L2_TCM,PAPI_BR_MSP,PAPI_L3_TCM", {
        "RETIRED_INSTRUCTIONS": [(1, RAW, 0xc0)], "PAPI_L2_TCM": [(1, RAW, 0x964)],
        "PAPI_BR_MSP": [(1, RAW, 0x1000000c7)], "PAPI_L3_TCM": []}),
])
def test_native_events_and_presets_encode(dwell, pmu, names, expected):
    found = events(dwell, "-e", names, pmu=pmu)
    assert encodings(found) == expected
    assert all(event["reason"] and not event["available"]
               for event in found.values() if not event["terms"])


@pytest.mark.parametrize("args, message", [
    (["-e", "page-fualts"], "nearest name is page-faults."),
    (["-e", "cs,PAPI_TOT_CYK"], "nearest name is PAPI_TOT_CYC."),
    (["-e", "tot_ins"], "nearest name is PAPI_TOT_INS."),
    (["-e", "L2_RQSTS:ALL_RF0"], "nearest name is L2_RQSTS:ALL_RFO."),
    (["-e", "inst_retird.any_p"], "nearest name is INST_RETIRED:ANY_P."),
    (["-e", "L1D:u=1:k"], "gives its mode twice"),
    (["-e", "L2_RQSTS"], "needs a unit mask"),
    (["-e", ","], "takes the names of events"),
    (["-e", ",".join(f"r{n}" for n in range(33))], "the limit is 32"),
    (["--sample-on", "PAPI_BR_PRC"], "cannot be sampled"),
    (["--sample-on", "faults/0"], "period takes a number"),
    (["--sample-on", "faults", "--sample-on", "cs"], "samples on one event"),
    (["--counters", "none.xml"], "cannot read none.xml"),
    (["--counters", "/dev/zero"], "/dev/zero:1: bad XML"),
])
def test_refused_before_the_command_starts(dwell, args, message):
    result = dwell.run("record", *args, "--", "touch", "started", status=125,
                       prefix=["env", "LIBPFM_FORCE_PMU=icx"])
    assert message in result.stderr
    assert not list(dwell.folder.iterdir())


def test_a_very_long_name_is_refused_quickly(dwell):
    result = dwell.record("-e", "x" * 100_000, "true", status=125, prefix=["prlimit", "--cpu=20"])
    assert "unknown event" in result.stderr


def test_a_mode_that_would_mislead_is_unavailable(dwell):
    found = events(dwell, "-e", "cs:u,task-clock:u")
    assert "only in the kernel" in found["context-switches:u"]["reason"]
    assert "both modes" in found["task-clock:u"]["reason"]


@pytest.mark.root
def test_a_list_gives_its_domain(dwell):
    os.mkfifo(dwell.folder / "list.dtd")  # opening it would hang
    body = FAULTS + '<ps_hwpc_event name="cs"/><ps_hwpc_event> minor-faults </ps_hwpc_event>'
    text = event_list(body, prologue='<!DOCTYPE ps_hwpc_eventlist SYSTEM "list.dtd">')
    (dwell.folder / "user.xml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    (dwell.folder / "kernel.xml").write_text(event_list(attributes='domain="Kernel"'), "utf-16")
    found = events(dwell, "--counters", "user.xml", "--counters", "kernel.xml", "-e", "faults")
    assert {name: event["domain"] for name, event in found.items()} == {
        "page-faults": "user", "context-switches": "all", "minor-faults": "user",
        "page-faults:k": "kernel", "page-faults:uk": "all"}


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
BAD_LISTS = {
    "4: unknown event 'PAPI_L1_DMC'\n  The nearest name is PAPI_L1_DCM":
        event_list('<ps_hwpc_event name="PAPI_L1_DMC"\n/>'),
    "5: bad XML: mismatched tag": event_list(FAULTS.replace("/", "")),
    "4: this event has no name": event_list("<ps_hwpc_event/>"),
    "4: expected <ps_hwpc_event>": event_list('<event name="cs"/>'),
    "3: the domain is user, kernel or all": event_list(attributes='domain="both"'),
    "5: the list has no": event_list(""),
    "2: an event list cannot declare entities, such as 'file'":
        event_list("&file;", prologue='<!DOCTYPE a [<!ENTITY file SYSTEM "other.xml">]>'),
    "2: an event list cannot declare entities, such as 'e0'":
        event_list("&e12;", prologue=f'<!DOCTYPE a [<!ENTITY e0 "x">{BOMB}]>'),
    " an event list is at most 1 MB": event_list(f"<!--{' ' * 2**21}-->"),
    "1: this is a PerfSuite profiling configuration": '<ps_hwpc_profile class="PAPI"/>',
    "1: bad XML: it is empty": "",
    "1: this is a PerfSuite report": "<multihwpcreport/>",
}


@pytest.mark.parametrize("message", BAD_LISTS)
def test_a_bad_list_gets_its_line(dwell, message):
    (dwell.folder / "list.xml").write_text(BAD_LISTS[message])
    assert f"list.xml:{message}" in dwell.run("events", "--counters", "list.xml", status=2).stderr


def test_the_example_list(dwell):
    found = events(dwell, "--counters", ROOT / "examples" / "events.xml")
    assert [event["kind"] for event in found.values()] == ["preset"] * 6 + ["software"] * 2


@pytest.mark.root
def test_the_listing_says_what_the_kernel_says(dwell):
    found = events(dwell, "--all")
    assert sum(event["kind"] == "preset" for event in found.values()) == 108
    assert found["page-faults"]["available"] and found["page-faults"]["domain"] == "all"
    assert all(event["available"] != bool(event["reason"]) for event in found.values())
    if Path("/sys/bus/event_source/devices/cpu").exists():
        assert found["cycles"]["available"] and found["PAPI_TOT_CYC"]["available"]
    elif not list(Path("/sys/bus/event_source/devices").glob("*/cpus")):
        assert "no PMU" in found["cycles"]["reason"]


def test_an_ordinary_user_learns_the_limit(nobody):
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    names = "faults,cs,task-clock,migrations,alignment-faults,minor-faults:k"
    found = events(nobody, "-e", names)
    assert found["cpu-migrations"]["available"] == (level < 2)
    if level >= 2:
        assert "perf_event_paranoid=1" in found["cpu-migrations"]["reason"]
    if level == 2:
        assert found["alignment-faults"]["domain"] == "user"
    nobody.record("-e", names, "sleep", 0.01)
    assert {row["name"]: row["domain"] if row["total"] is not None else None
            for row in nobody.report()["counters"]} == \
        {name: event["domain"] for name, event in found.items()}


def test_a_pattern_shows_what_presets_are_made_of(dwell):
    text = dwell.run("events", "papi_br_p?c", prefix=["env", "LIBPFM_FORCE_PMU=icx"]).stdout
    assert "= BR_INST_RETIRED:COND\n" in text and "- BR_MISP_RETIRED:COND\n" in text
    assert "PAPI_BR_CN" not in text and max(map(len, text.splitlines())) <= 80
    assert "no event matches" in dwell.run("events", "nonesuch", status=1).stderr
