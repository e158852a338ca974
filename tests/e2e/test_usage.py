"""Help, and wrong usage."""
import re

import pytest


def test_every_command_has_help_with_examples(dwell):
    commands = re.findall(r"^  (\w+)  +[A-Z]", dwell.run("--help").stdout, re.M)
    assert "record" in commands
    for command in commands:
        text = dwell.run(command, "--help").stdout
        assert f"dwell {command}" in text.split("Examples:")[1]
        assert max(map(len, text.splitlines())) <= 80


def test_version(dwell):
    assert re.fullmatch(r"dwell \d+\.\d+\.\d+\n", dwell.run("--version").stdout)


@pytest.mark.parametrize("args, status, message", [
    (["recrod"], 2, "'recrod' is not a command"),
    (["record"], 125, "nothing to record"),
    (["record", "--colour", "true"], 125, "--colour"),
    (["record", "-F", "0", "true"], 125, "-F takes a number"),
    (["record", "-d", "soon", "true"], 125, "'soon' is not a length of time"),
    (["record", "--buffer", "1T", "true"], 125, "--buffer takes a size"),
    (["record", "--engine", "magic", "true"], 125, "'magic' is not an engine"),
    (["record", "-o", "no/folder", "true"], 125, "cannot create no/folder"),
    (["record", "-p", "x", "--cgroup", "y"], 125, "exclude each other"),
])
def test_wrong_usage(dwell, args, status, message):
    assert message in dwell.run(*args, status=status).stderr
    assert not list(dwell.folder.iterdir())
