"""The names and lines in what each compiler and linker makes."""
import re
import shutil
import struct

import pytest

from known_stacks import TRUNCATED, assert_chain, stacks_through
from naming import PROGRAMS, build, tool

pytestmark = pytest.mark.root

LINKERS = ["bfd", "gold", "lld", "mold"]
ANONYMOUS = "(anonymous namespace)::"


def remove_section_headers(binary):
    content = bytearray(binary.read_bytes())
    struct.pack_into("<Q", content, 0x28, 0)
    struct.pack_into("<HH", content, 0x3c, 0, 0)
    binary.write_bytes(content)


@pytest.mark.parametrize("compiler", ["g++", "g++ -flto", "clang++"])
def test_cplusplus_names_read_as_in_the_source(dwell, tmp_path, compiler):
    tool(*compiler.split(), "-std=c++20", "-O2", "-g", PROGRAMS / "names.cc", "-o", tmp_path / "p")
    dwell.record("--", "./p")
    found = {frames[frames.index("asleep") - 1]
             for frames in stacks_through(dwell.folded("--state", "blocked"), "asleep")}
    lambdas = {name for name in found if re.fullmatch(r"parse\(int\)::.+::operator\(\)", name)}
    assert len(lambdas) == 2
    assert found - lambdas == {
        "parse(int)::Local::go", f"{ANONYMOUS}Reader::run", f"{ANONYMOUS}Reader::operator<<",
        f"{ANONYMOUS}Writer::run", f"{ANONYMOUS}Box<long>::put", "store::helper", "plain",
        "store::tagged", "Both::serve", "fetch", "Wide<...>::last"}


def record_each(dwell, programs):
    """One recording of all. Gives what dwell said, and for each its blocked stacks."""
    said = dwell.record("--", "sh", "-c", 'for p; do "$p" & done; wait', "sh", *programs).stderr
    rows = dwell.folded("--state", "blocked")
    return " ".join(said.split()), {
        program.name: [row for row in rows if row[0] == program.name] for program in programs}


def test_each_instruction_of_a_stub_has_its_name_and_caller(dwell, tmp_path):
    stepped = build("stepped", tmp_path / "p.o", "-c", "-fno-builtin", "-mno-red-zone")
    builds = {f"{linker}{kind}": f"-fuse-ld={linker} {flags}" for linker in LINKERS
              for kind, flags in (("", ""), ("-static", "-static"), ("-bare", "-rdynamic"))}
    builds |= {"bfd-ibt": "-Wl,-z,ibtplt", "lld-ibt": "-fuse-ld=lld -Wl,-z,force-ibt"}
    for name, flags in builds.items():
        tool("gcc", stepped, *flags.split(), "-o", tmp_path / name)
        if name.endswith("-bare"):
            remove_section_headers(tmp_path / name)
    for name, rows in record_each(dwell, [tmp_path / name for name in builds])[1].items():
        found = set()
        for frames in stacks_through(rows, "on_step"):
            assert TRUNCATED not in frames, name
            found |= set(frames[frames.index("main") + 1:frames.index("on_step") - 1])
        assert "labs@plt" in found or name.endswith("-static"), name
        if not name.endswith("-bare"):
            assert {frame for frame in found if "abs" not in frame} == {"chosen", "indirect@plt"}


def test_lines_and_inlined_calls_from_each_kind_of_debug_data(dwell, tmp_path):
    def compile_in(folder, command):
        (tmp_path / folder).mkdir(mode=0o700)
        tool(*command.split(), "-O2", "-g", "-ffunction-sections", "-c", PROGRAMS / "linked.c",
             cwd=tmp_path / folder, umask=0o077)
        return tmp_path / folder / "linked.o"

    whole = compile_in("whole", "gcc")
    builds = {linker: [whole, f"-fuse-ld={linker}"] for linker in LINKERS}
    for packing in ("zlib", "zlib-gnu", "zstd"):
        builds[packing] = [whole, f"-Wl,--compress-debug-sections={packing}"]
    for name, compiler in (("split", "gcc"), ("split-4", "gcc -gdwarf-4"), ("split-clang", "clang"),
                           ("stale", "gcc")):
        builds[name] = [compile_in(f"{name}.d", f"{compiler} -gsplit-dwarf")]
    shutil.copy(tmp_path / "split-clang.d/linked.dwo", tmp_path / "stale.d")
    for name, words in builds.items():
        tool("gcc", *words, "-Wl,--gc-sections", "-o", tmp_path / name)

    said, found = record_each(dwell, [tmp_path / name for name in builds])
    assert re.findall(r"inlined calls in \S*/(\S+) are not shown: linked.dwo", said) == ["stale"]
    for name, rows in found.items():
        inlined = [] if name == "stale" else ["inlined_step"]
        for frames in stacks_through(rows, "usleep"):
            assert frames[frames.index("main") + 1:frames.index("usleep")] == [
                "outer_work", *inlined], name
    source = (PROGRAMS / "linked.c").read_text()
    line = source[:source.index("the line that sleeps")].count("\n") + 1
    assert {path["line"] for path in dwell.report("--kind", "sleep")["paths"]} == {line}


def test_a_folded_function_has_the_name_that_it_was_called_by(dwell, tmp_path):
    twins = build("twins", tmp_path / "p.o", "-c", "-ffunction-sections", "-fno-ipa-icf")
    programs = [tmp_path / linker for linker in ("gold", "lld", "mold")]
    for program in programs:
        tool("gcc", twins, f"-fuse-ld={program.name}", "-Wl,--icf=all", "-o", program)
        assert len(set(re.findall(r"(\w+) [tT] (?:load|store)", tool("nm", program)))) == 1
    for rows in record_each(dwell, programs)[1].values():
        assert_chain(stacks_through(rows, "usleep"), ["main", "load"], ["main", "saving", "store"])


def test_a_boost_fiber_is_whole(dwell, tmp_path):
    tool("g++", "-O2", PROGRAMS / "fiber.cc", "-lboost_context", "-o", tmp_path / "p")
    dwell.record("--", "./p")
    assert_chain(stacks_through(dwell.folded(), "on_fiber"), ["make_fcontext", "on_fiber"])
