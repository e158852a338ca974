"""The same callers come out, however a program was compiled and linked."""
import os
import subprocess

import pytest

from known_stacks import (PROGRAMS, TRUNCATED, assert_works_under, build, record, stacks_through,
                          whole_share_of)
from naming import unknown_java
from real_programs import COMMANDS

pytestmark = pytest.mark.root

NO_CFI = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
CHAINS = (["main", "outer", "inner"], ["second", "outer", "inner"])
BOTH_WAYS = pytest.mark.parametrize("how", ["launched", "attached"])
EACH_TIER = pytest.mark.parametrize(
    "tier", ["--no-opt --no-sparkplug", "--no-opt --sparkplug", "--no-turbo-inlining"])


@BOTH_WAYS
@pytest.mark.parametrize("command", ["gcc -O2", "musl-gcc -O2", f"clang -O2 {NO_CFI}"])
def test_c(dwell, spawn, command, how):
    record(dwell, spawn, how, build(dwell.folder, f"{command} -pthread", "chain.c"))
    assert_works_under(dwell, *CHAINS)


@pytest.mark.slow
@pytest.mark.parametrize("command", [
    "gcc -O0", "gcc -O1 -no-pie", "gcc -O3 -fuse-ld=gold", "gcc -O2 -flto", "gcc -O2 -fuse-ld=lld",
    "gcc -O2 -static", "gcc -O2 -static-pie", f"gcc -O0 {NO_CFI}", f"gcc -O2 {NO_CFI}",
    f"gcc -O2 -g {NO_CFI}", f"gcc -O2 -g -gz {NO_CFI}",
    "clang -O0 -fuse-ld=gold -no-pie", "clang -O1", "clang -O2 -fuse-ld=lld -no-pie",
    "clang -O3 -flto -fuse-ld=lld", f"clang -O2 -g -gz -fuse-ld=lld {NO_CFI}",
    "musl-gcc -O2 -static",
])
def test_other_ways_to_build_c(dwell, spawn, command):
    record(dwell, spawn, "launched", build(dwell.folder, f"{command} -pthread", "chain.c"))
    assert_works_under(dwell, *CHAINS)


@pytest.mark.slow
@pytest.mark.parametrize("compiler, how", [("g++", "launched"), ("clang++", "attached")])
def test_cplusplus(dwell, spawn, compiler, how):
    record(dwell, spawn, how, build(dwell.folder, f"{compiler} -O2 -pthread", "chain.cc"))
    assert_works_under(dwell, *([root, "outer", "shop::till::inner"]
                                for root in ("main", "second")))


@pytest.mark.slow
@BOTH_WAYS
def test_rust(dwell, spawn, how):
    record(dwell, spawn, how, build(dwell.folder, "rustc -O", "chain.rs"))
    assert_works_under(dwell, ["main"], ["second"], prefix="chain::")


@pytest.fixture(scope="module")
def go_environment(tmp_path_factory):
    return {**os.environ, "GOCACHE": str(tmp_path_factory.mktemp("go")), "CGO_ENABLED": "0"}


@pytest.mark.slow
@pytest.mark.parametrize("flags, how", [("", "launched"), ("-ldflags=-s", "attached")])
def test_go(dwell, spawn, go_environment, flags, how):
    program = build(dwell.folder, f"go build {flags}", "chain.go", env=go_environment)
    # Preemption would put a signal handler under some of the samples.
    record(dwell, spawn, how, "env", "GODEBUG=asyncpreemptoff=1", program)
    assert_works_under(dwell, ["main"], ["second"], prefix="main.")
    for frames in stacks_through(dwell.folded("--state", "blocked"), "runtime.notesleep"):
        assert TRUNCATED not in frames, frames


def test_generated_code_keeps_its_caller_at_every_instruction(dwell):
    dwell.record(build(dwell.folder, "gcc -O2 -fno-omit-frame-pointer", "generated.c"), 50)
    rows = [row for row in dwell.folded() if "[generated code]" in row[1]]
    assert whole_share_of(rows) == 1
    for _, frames, _ in rows:
        leaf = frames.index("[generated code]")
        assert frames[leaf - 2:leaf] == ["main", "call_generated"]


@pytest.mark.slow
def test_node(dwell):
    dwell.record("--", *COMMANDS["node"])
    assert whole_share_of(dwell.folded()) >= 0.97
    assert whole_share_of(dwell.folded("--state", "running")) >= 0.97


@pytest.mark.slow
@EACH_TIER
def test_each_tier_of_v8_is_whole(dwell, tier):
    dwell.record("--", "node", *tier.split(), PROGRAMS / "chain.js")
    assert whole_share_of(dwell.folded("--state", "running")) >= 0.97


@pytest.mark.slow
@EACH_TIER
def test_no_tier_of_v8_loses_a_caller(dwell, tier):
    dwell.record("--", "node", "--perf-prof", "--interpreted-frames-native-stack", *tier.split(),
                 PROGRAMS / "chain.js")
    chain = ["main", "outer", "inner", "spin", "leaf"]
    # Node's own main() is in C, and is outside V8's builtins.
    found = [[name for name in ";".join(frames).partition(";Builtins_")[2].split(";")
              if name in chain] for _, frames, _ in dwell.folded("--native")
             if TRUNCATED not in frames]
    assert chain[:4] in found
    assert [names for names in found if names != chain[:len(names)]] == []


@pytest.mark.slow
def test_the_assembly_of_openssl_is_whole(dwell):
    dwell.record("--", "openssl", "speed", "-seconds", 1, "-bytes", 1024, "-evp", "aes-128-gcm")
    assert whole_share_of(dwell.folded("--state", "running")) >= 0.97


def java_stacks(dwell, *flags):
    """The rows of the main thread while it runs generated code, which dwell cannot read."""
    subprocess.run(["javac", "-d", dwell.folder, PROGRAMS / "Chain.java"], check=True)
    dwell.record("--", unknown_java(dwell.folder), "-XX:-Inline", "-XX:-UseOnStackReplacement",
                 "-Xbatch", "-XX:TieredStopAtLevel=1", *flags, "Chain", 1500)
    return [row for row in dwell.folded("--state", "running")
            if row[0] == "java" and row[1][-1] == "[generated code]"]


def share_at_depth(rows, depth):
    return (sum(seconds for _, frames, seconds in rows
                if TRUNCATED not in frames and frames.count("[generated code]") in depth)
            / sum(seconds for _, _, seconds in rows))


@pytest.mark.slow
def test_a_jvm_with_frame_pointers_is_whole(dwell):
    rows = java_stacks(dwell, "-XX:+PreserveFramePointer")
    assert whole_share_of(rows) >= 0.97
    # The stub that calls into Java, then main, outer, inner and spin.
    assert share_at_depth(rows, [5]) > 0.7


@pytest.mark.slow
def test_a_jvm_without_frame_pointers_skips_no_frames(dwell):
    rows = java_stacks(dwell)
    assert whole_share_of(rows) < 0.3
    assert share_at_depth(rows, range(4)) < 0.1
