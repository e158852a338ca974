"""Recordings that go on until they show something, so that no test depends on a poll's timing."""
import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress

from harness import seconds_in, wait_until


@contextmanager
def recording(dwell, *args, prefix=()):
    """Gives dwell's process, once its file can be read. Afterwards that has what dwell `said`."""
    dwell.file.unlink(missing_ok=True)
    argv = [*prefix, dwell.program, "record", *dwell.engine, *args]
    with tempfile.TemporaryFile("w+") as errors, subprocess.Popen(
            map(str, argv), cwd=dwell.folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
            stderr=errors, start_new_session=True, **dwell.user) as recorder:
        try:
            dwell.wait_until_recording()
            yield recorder
        finally:
            with suppress(ProcessLookupError):
                os.killpg(recorder.pid, signal.SIGTERM)
        recorder.wait()
        errors.seek(0)
        recorder.said = " ".join(errors.read().split())


def record_until(is_enough, dwell, *args, **options):
    """Returns what dwell said."""
    with recording(dwell, *args, **options) as recorder:
        wait_until(is_enough, "the recording shows it")
    return recorder.said


def again_and_again(*command):
    return "--", "sh", "-c", 'while "$@"; do :; done', "sh", *command


def shows(dwell, *functions, filters=()):
    """A condition: each of the functions has some time."""
    def has_all():
        rows = dwell.folded(*filters)
        return all(seconds_in(rows, function) > 0 for function in functions)
    return has_all
