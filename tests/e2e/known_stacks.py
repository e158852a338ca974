"""Builds the programs whose stacks are known, and holds recordings of them to that."""
import subprocess

from harness import ROOT, cpu_seconds_of, wait_until

PROGRAMS = ROOT / "tests" / "e2e" / "programs"
TRUNCATED = "[truncated]"
ROUNDS = 30


def build(folder, command, source, **options):
    program = folder / "program"
    subprocess.run([*command.split(), "-o", program, PROGRAMS / source], check=True, cwd=folder,
                   **options)
    return program


def has_slept_often(pid):
    with open(f"/proc/{pid}/status") as status:
        return any(line.startswith("voluntary") and int(line.split()[1]) > 10 for line in status)


def record(dwell, spawn, how, *argv, options=(), length=1):
    """The program is "launched" for a few rounds, or "attached" to while it runs without end."""
    if how == "launched":
        dwell.record(*options, "--", *argv, ROUNDS * length)
    else:
        pid = spawn(*argv, 10**9).pid
        wait_until(lambda: has_slept_often(pid), "it is at work")
        recorder = dwell.start(spawn, *options, "-p", pid)
        dwell.wait_until_recording()
        enough = cpu_seconds_of(pid) + 0.15 * length
        wait_until(lambda: cpu_seconds_of(pid) > enough, "it has done some rounds")
        recorder.terminate()
        assert recorder.wait() == 0


def stacks_through(rows, function):
    stacks = [frames for _, frames, _ in rows if function in frames]
    assert stacks, f"no stack has {function}: {rows}"
    return stacks


def assert_chain(stacks, *chains, truncated=False):
    """Of the functions in the chains, each stack has exactly those of one; and each is seen."""
    names = {name for chain in chains for name in chain}
    for frames in stacks:
        assert (TRUNCATED in frames) == truncated, frames
    assert {tuple(name for name in frames if name in names) for frames in stacks} == {
        tuple(chain) for chain in chains}


def assert_works_under(dwell, *callers, prefix="", truncated=False):
    """The running and the blocked stacks of rounds.h, under each list of callers."""
    for state, leaf in (("running", "spin"), ("blocked", "nap")):
        chains = [[prefix + name for name in (*chain, "work", leaf)] for chain in callers]
        assert_chain(stacks_through(dwell.folded("--state", state), prefix + leaf), *chains,
                     truncated=truncated)


def whole_share_of(rows):
    """Of folded rows, the share of time that is not truncated."""
    return (sum(seconds for _, frames, seconds in rows if TRUNCATED not in frames)
            / sum(seconds for _, _, seconds in rows))
