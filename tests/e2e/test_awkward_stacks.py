"""Stacks that are hard to walk are right, or are marked as truncated."""
import pytest

from known_stacks import (TRUNCATED, assert_chain, assert_works_under, build, record,
                          stacks_through)

pytestmark = pytest.mark.root

DEPTH = 300
CALLERS = {
    "signal": ["main", "interrupted", "handler"],
    "signal-stack": ["main", "interrupted", "handler"],
    "no-return": ["main", "give_up", "finish"],
    "alloca": ["main", "allocate"],
    "recursion": ["main", *["recurse"] * DEPTH],
    "makecontext": ["coroutine"],
    "switched": ["switch_to_root", "coroutine"],
}


def length_for(kind):
    """Large stacks are sampled less often."""
    return 6 if kind == "recursion" else 1


@pytest.fixture(scope="module")
def with_cfi(tmp_path_factory):
    return build(tmp_path_factory.mktemp("cfi"), "gcc -O2", "awkward.c")


@pytest.fixture(scope="module")
def without_cfi(tmp_path_factory):
    return build(tmp_path_factory.mktemp("none"), "musl-gcc -O2 -fno-asynchronous-unwind-tables",
                 "awkward.c")


@pytest.mark.parametrize("how", ["launched", pytest.param("attached", marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", CALLERS)
def test_with_cfi(dwell, spawn, with_cfi, kind, how):
    record(dwell, spawn, how, with_cfi, kind, length=length_for(kind))
    assert_works_under(dwell, CALLERS[kind])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["signal", "signal-stack", "no-return", "recursion"])
def test_without_cfi(dwell, spawn, without_cfi, kind):
    record(dwell, spawn, "launched", without_cfi, kind, length=length_for(kind))
    assert_works_under(dwell, CALLERS[kind])


@pytest.mark.parametrize("program", ["with_cfi", "without_cfi"])
def test_prologues_and_epilogues(dwell, spawn, request, program):
    record(dwell, spawn, "launched", request.getfixturevalue(program), "prologues")
    assert_chain(stacks_through(dwell.folded(), "brief"), ["main", "call_often", "brief"])


def test_an_undeclared_switch_of_stacks_is_no_root(dwell, spawn, with_cfi):
    record(dwell, spawn, "launched", with_cfi, "switched-silently")
    assert_works_under(dwell, ["switch_silently", "coroutine"], truncated=True)


def test_a_stack_over_the_limit_keeps_its_inner_frames(dwell, spawn, with_cfi):
    record(dwell, spawn, "launched", with_cfi, "recursion", options=["--stack-limit", "128K"])
    for frames in stacks_through(dwell.folded(), "work"):
        assert frames[0] == TRUNCATED
        assert set(frames[1:frames.index("work")]) == {"recurse"}
        assert 60 <= frames.count("recurse") <= 67  # of 2 KB each
