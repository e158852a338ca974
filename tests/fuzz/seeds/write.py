"""write.py FOLDER: gives each fuzzer its first inputs, in FOLDER/NAME."""
import random
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]


def recording():
    """Whole files, and the records in their first blocks, for each use and filter."""
    for path in [*(ROOT / "tests/data").glob("*.rec"), *HERE.glob("*.rec")]:
        whole = path.read_bytes()
        packed = b"".join(block[12:] for block in whole.split(b"\xd7BLK")[1:4])
        records = subprocess.run(["zstd", "-qdc"], input=packed, capture_output=True).stdout
        yield b"\0" + whole
        yield from (bytes([choice]) + records for choice in range(16))


def stacks():
    """A library, under stacks that point into its code."""
    chance = random.Random(1)
    for debugging in ["-g0", "-g", "-gz"]:
        with tempfile.NamedTemporaryFile() as library:
            subprocess.run(["cc", "-O2", "-g", debugging, "-shared", "-fPIC", "-nostdlib",
                            "-Wl,-z,noseparate-code,-z,norelro", HERE / "binary.c",
                            "-o", library.name], check=True)
            binary = Path(library.name).read_bytes()
            sections = subprocess.check_output(["readelf", "-SW", library.name], text=True)
        start, size = (int(number, 16) for number in
                       re.search(r"\.text +\w+ +\w+ (\w+) (\w+)", sections).groups())
        for flags in range(32):
            words = [chance.choice([chance.randrange(start - 32, start + size)] * 3 +
                                   [0x4000 + 8 * chance.randrange(128), 0x8000])
                     for _ in range(127)]
            unknown = 0xfbf8 * (flags >= 16)  # as a poller, which has only sp and pc
            yield struct.pack("<128H", unknown | flags % 8, *words) + binary


def replies():
    bodies = [b"\0\0\1\2\3\0\0\0\0main\0main.c\0/bin/a\0ab\0", b"\0lock\0\1\0\0", b"note\0",
              b"\1\0" + b"0123abcd\0a.debug\0"]
    yield b"".join(struct.pack("<II", len(body), kind) + body for kind, body in enumerate(bodies))


def text():
    yield from [
        b"a1.5ms", b"a64MiB", b"a--from\n2026-03-01T14:30:00.25+01:00\n--to=2m", b"a--last=5s",
        b"a--state=running,blocked\n--kind=futex\n--pid=1,2\n--thread=a*",
        b"bpage-faults:u", b"bPAPI_TOT_CYC", b"bL1-dcache-load-misses", b"br01c2:k",
        b"bskx::INST_RETIRED:ANY_P",
        b"c" + (ROOT / "examples/events.xml").read_bytes(),
        b"da,b\\,c\n0.5\n4\n0.25\n{mode}-{n} '{mode}' \"$(echo {n})\" `{n}` ${n} {mdoe} <<E #",
        b"emysql\n-psecret\n--token\nx\n--password=y\nhttps://a:b@c/?key=d\nAuthorization: e",
        b"f_ZN3foo3barIiEEvT_.isra.0", b"f_RNvCs1_4core3fmt", b"fTCP 10.0.0.1:80 \xe2\x80\xae",
        b"gffffffff81000000 T start\nffffffff81000040 t bpf_prog_1\t[bpf]\n",
    ]
    own = {name: Path("/proc/self", name).read_bytes()[:2000] for name in
           ["stat", "status", "schedstat", "maps", "limits", "cgroup", "mountinfo"]}
    yield from (b"h" + content for content in own.values())
    yield b"h0::/a\n1 2 0:3 / /sys/fs/cgroup rw - cgroup2 none rw\nnr_periods 5\nnr_throttled 1\n"
    yield b"h202 0x1 0x2 0x3 0x4 0x5 0x6 0x7ffe 0x4010\n"
    yield b"hcpu  1 2 3 4 5 6 7 8 9\nmodel name\t: A\n"


def jit_files():
    yield b"1000 20 first\n0x1010 0x40 second name\r\n"


def node_heap():
    """As node_heap.h reads it: a frame, baseline and optimized code, and what they lead to."""
    def number(value):
        return bytes([0, value])

    def at(word):
        return bytes([1, word])

    def of(kind):
        return bytes([2, kind])
    objects = {
        0: [number(0), number(0), number(0), number(23), at(50), number(0), at(40), at(40)],
        8: [of(22), number(0), at(50), at(90), number(0), number(40)],
        24: [of(22), number(0), at(100), at(90), number(0), number(40)],
        40: [of(25), at(44)],
        44: [of(16), at(50), at(60), at(70)],
        50: [of(19), number(8), at(90)],
        60: [of(17), bytes([8, 48]), number(0), number(0), at(84)],
        70: [of(18), at(84), at(86), *[number(0)] * 8, at(100)],
        84: [of(8), number(4), of(9), number(4), at(84), at(84)],
        90: [of(25), number(6), number(1)],
        100: [of(25), number(12), at(44), at(100), at(120), number(30), number(0), number(1)],
        120: [of(25), number(16)],
    }
    heap = bytearray(512)
    for word, fields in objects.items():
        heap[2 * word:2 * (word + len(fields))] = b"".join(fields)
    return heap


def runtimes():
    yield node_heap()
    yield from [b"py::Till.add_up:/srv/shop.py", b"JS:*addUp /srv/shop.js:12:3"]
    library = Path(sys.argv[1], "python.so")
    source = b"""long Py_Version = 0x030d00f0, PyEval_EvalCode = 1, PyCode_Type = 1;
                 char _PyRuntime[2048] = "xdebugpy";"""
    subprocess.run(["cc", "-shared", "-nostdlib", "-s", "-x", "c", "-", "-o", library],
                   input=source, check=True)
    yield library.read_bytes()
    source = b"""int node_module_register = 1, _ZN2v88internal7Version6major_E = 13,
        _ZN2v88internal7Version6minor_E = 6, v8dbg_TaggedSize = 8, v8dbg_type_Code__CODE_TYPE = 1,
        v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE = 1,
        v8dbg_class_BytecodeArray__data__uintptr_t = 1;"""
    subprocess.run(["cc", "-shared", "-nostdlib", "-x", "c", "-", "-o", library],
                   input=source, check=True)
    yield library.read_bytes()
    subprocess.run(["cc", "-nostdlib", "-static", "-s", "-Wl,-N,-e0,--no-warn-rwx-segments",
                    Path(__file__).with_name("go.s"), "-o", library], check=True)
    yield library.read_bytes()
    # A list of one parked goroutine, which is also the one that a thread has left.
    yield struct.pack("<17Q", 16, 1, 24, 0, 512, 0, 256, 1, 4, 1, 1, *[24] * 6)
    chance = random.Random(1)
    for version in range(7):  # mostly zeros and small addresses, so that walks get far
        words = [chance.choice([0, 0, 8, 8 * chance.randrange(256)]) for _ in range(256)]
        yield struct.pack("<256Q", *words) + bytes(version)
        yield bytes(8) + b"nmethod\0" + struct.pack("<254Q", *words[2:]) + bytes(version)


for seeds in [recording, stacks, replies, text, jit_files, runtimes]:
    folder = Path(sys.argv[1], seeds.__name__)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / f"seed-{number}").write_bytes(seed)
