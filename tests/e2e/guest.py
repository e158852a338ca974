"""Runs a shell script as root in a QEMU guest, on another kernel."""
import io
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from harness import BUILD, DWELL

KERNELS = sorted((BUILD / "kernels").glob("vmlinuz-*"))

# With a thread for each CPU, QEMU 7.2 can go on running code that the other CPU has since patched.
# A kernel patches itself whenever a hook is attached, and then dies of a stale int3, or hangs.
EMULATOR = ["-accel", "tcg,thread=single", "-smp", "2", "-m", "1024", "-nodefaults",
            "-display", "none", "-no-reboot"]

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
ip link set lo up
chmod 777 /out
cd /out
sh -ex /script >log 2>&1
echo $? >status
stty -F /dev/ttyS1 raw
tar cz . >/dev/ttyS1
poweroff -f
"""


def install(root, program):
    """Copies a program into /bin, and its libraries to where it expects them."""
    shutil.copy(program, root / "bin")
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for library in re.findall(r"(/\S+) \(0x", listing):
        copy = root / library[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def pack_initrd(root, init, script):
    """Makes `initrd` beside `root`."""
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
    (root / "script").write_text(script)
    (root / "init").write_text(init)
    (root / "init").chmod(0o755)
    subprocess.run("find . | busybox cpio -o -H newc -R 0:0 >../initrd", shell=True, cwd=root,
                   check=True, capture_output=True)


def boot(kernel, folder):
    return subprocess.run(
        ["qemu-system-x86_64", *EMULATOR, "-kernel", kernel, "-initrd", "initrd",
         "-serial", "stdio", "-serial", "file:results",
         "-append", "console=ttyS0 quiet panic=-1"],
        cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=280)


def run_in_guest(kernel, folder, script, programs=()):
    """The script starts in an empty folder, whose files then appear in `folder`."""
    root = Path(folder) / "root"
    for name in ("bin", "proc", "sys", "dev", "out", "tmp", "etc"):
        (root / name).mkdir(parents=True)
    for program in (shutil.which("busybox"), DWELL, *programs):
        install(root, program)
    pack_initrd(root, INIT, script)
    console = boot(kernel, folder)
    results = (Path(folder) / "results").read_bytes()
    assert results, console.stdout + console.stderr
    tarfile.open(fileobj=io.BytesIO(results)).extractall(folder)
    log = (Path(folder) / "log").read_text(errors="replace")
    assert (Path(folder) / "status").read_text() == "0\n", log[-6000:]
    return log
