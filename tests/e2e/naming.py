"""What the tests of names share: stripped binaries, and a debuginfod server."""
import contextlib
import http.server
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

from harness import DWELL, wait_until

PROGRAMS = Path(__file__).parent / "programs"
FULLY_NAMED = ";main;outer_work;inlined_step;"


def tool(*argv, **options):
    return subprocess.run([str(word) for word in argv], check=True, stdout=subprocess.PIPE,
                          text=True, **options).stdout


def build(source, output, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    tool("gcc", "-O2", "-g", "-Wl,--build-id", PROGRAMS / f"{source}.c", "-o", output, *flags)
    return output


def unknown_java(folder):
    """Debian's, but its JVM does not state its version."""
    home = Path(shutil.which("java")).resolve().parents[1]
    tool("cp", "-as", home, folder / "jdk")
    for name in ("bin/java", "lib/server/libjvm.so"):
        copy = folder / "jdk" / name
        copy.unlink()
        copy.write_bytes((home / name).read_bytes().replace(b"_vm_major_version\0",
                                                            b"_vm_other_version\0"))
        copy.chmod(0o755)
    return folder / "jdk/bin/java"


def build_id(binary):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", binary))[1]


def split(binary, debug_file):
    """Strips the binary into the debug file."""
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", binary, debug_file)
    tool("strip", binary)
    return debug_file


def by_build_id(folder, binary):
    digits = build_id(binary)
    return folder / ".build-id" / digits[:2] / f"{digits[2:]}.debug"


def stacks(dwell, *args, **options):
    """Each stack on a line, with a semicolon on both sides of every frame."""
    text = dwell.run("export", "--format", "folded", *args, **options).stdout
    return re.sub(r" \d+$", ";", text, flags=re.M)


def wait_for_frames(dwell, frames):
    wait_until(lambda: frames in stacks(dwell, status=None), f"{frames} is recorded")


def attach(dwell, spawn, pid):
    recorder = spawn(DWELL, "record", "-p", pid, stderr=subprocess.DEVNULL)
    dwell.wait_until_recording()
    return recorder


def finish(dwell, recorder):
    """Lets the program go on to its end."""
    (dwell.folder / "go").touch()
    assert recorder.wait(60) == 0
    return stacks(dwell)


@contextlib.contextmanager
def debuginfod(cache, files, hang=False):
    """Serves a file for each build id. Gives an environment that uses it, and the requests."""
    requests, closing = [], threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if hang:
                closing.wait()
                return
            file = files.get(self.path.split("/")[2])
            body = file.read_bytes() if file else b""
            self.send_response(200 if file else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                   "DEBUGINFOD_CACHE_PATH": str(cache), "no_proxy": "127.0.0.1"}, requests
        finally:
            closing.set()
            server.shutdown()
