"""Runs a shell script as root in an arm64 guest, with what `make test-arm64` cross-built."""
import base64
import io
import re
import shutil
import subprocess
import tarfile

from guest import EMULATOR, pack_initrd
from harness import BUILD

CROSS = BUILD / "arm64"
LIBRARIES = "lib/aarch64-linux-gnu"

# The board has one serial port, so the results follow the console's messages.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
ip link set lo up
chmod 777 /out
cd /out
sh -ex /script >log 2>&1
echo $? >status
dmesg -n 1
echo BEGIN; tar cz . | base64; echo END
sleep 0.2
poweroff -f
"""


def install(file, folder, root):
    """Copies a program, and the libraries that it needs."""
    shutil.copy(file, folder)
    dynamic = subprocess.run(["readelf", "-d", file], capture_output=True, text=True).stdout
    for name in re.findall(r"NEEDED.*\[(.+)\]", dynamic):
        if not (root / "lib" / name).exists():
            install(next((CROSS / "sysroot").glob(f"**/{LIBRARIES}/{name}")), root / "lib", root)


def run_in_guest(folder, script, programs):
    """The script starts in an empty folder, whose files then appear in `folder`."""
    root = folder / "root"
    for name in ("bin", "lib", "proc", "sys", "dev", "out", "tmp", "etc"):
        (root / name).mkdir(parents=True)
    for program in (CROSS / "sysroot/bin/busybox", CROSS / "dwell", *programs):
        install(program, root / "bin", root)
    pack_initrd(root, INIT, script)
    console = subprocess.run(
        ["qemu-system-aarch64", *EMULATOR, "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off",
         "-serial", "stdio", "-kernel", next(CROSS.glob("vmlinuz-*")), "-initrd", "initrd",
         "-append", "console=ttyAMA0 quiet panic=-1 cryptomgr.notests"],
        cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
    results = re.search(rb"BEGIN\r\n(.*)END\r\n", console.stdout, re.S)
    assert results, console.stdout + console.stderr
    tarfile.open(fileobj=io.BytesIO(base64.b64decode(results[1]))).extractall(folder)
    log = (folder / "log").read_text(errors="replace")
    assert (folder / "status").read_text() == "0\n", log[-6000:]
