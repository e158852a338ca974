"""Runs a shell script as root in a QEMU guest, on another kernel."""
import io
import re
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

from harness import BUILD, DWELL

KERNELS = sorted((BUILD / "kernels").glob("vmlinuz-*"))

# With a thread for each CPU, QEMU 7.2 can go on running code that the other CPU has since patched.
# A kernel patches itself whenever a hook is attached, and then dies of a stale int3, or hangs.
EMULATOR = ["-accel", "tcg,thread=single", "-smp", "2", "-m", "1024", "-nodefaults",
            "-display", "none", "-no-reboot"]

# They are slow, so that a thread that needs one must sleep. NVMe takes no module.
DISKS = ("disk0", "disk1")
DISK_OPTIONS = [word for disk in DISKS for word in (
    "-drive", f"file={disk},id={disk},if=none,format=raw,cache=unsafe,throttling.iops-total=200",
    "-device", f"nvme,drive={disk},serial={disk}")]

# A crowded host makes the guest's timer seem broken, at which the kernel panics, and its CPUs seem
# stuck, at which it prints at length. The rest saves time.
BOOT_OPTIONS = ("console=ttyS0 quiet panic=-1 no_timer_check nowatchdog "
                "rcupdate.rcu_cpu_stall_suppress=1 cryptomgr.notests")
# Only there to end a hang: the time that a boot takes grows with the host's load.
SCRIPT_LIMIT_S = 900
BOOT_LIMIT_S = SCRIPT_LIMIT_S + 120

# If a script hangs, its log still comes out. A reset ends QEMU more surely than a power-off.
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
ip link set lo up
chmod 777 /out
cd /out
echo the script begins
timeout -s KILL {SCRIPT_LIMIT_S} sh -ex /script >log 2>&1
echo $? >status
grep -qx 0 status || ps -o pid,stat,args | grep -vF [ >>log
echo the script has ended
stty -F /dev/ttyS1 raw
tar cz . >/dev/ttyS1
reboot -f
"""


def allow_time_for_a_boot():
    """In place of the limit that each test has."""
    signal.alarm(BOOT_LIMIT_S + 60)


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
    """Returns what the console showed."""
    for disk in DISKS:
        with open(Path(folder) / disk, "wb") as image:
            image.truncate(16 << 20)
    result = subprocess.run(
        ["timeout", "-v", str(BOOT_LIMIT_S), "qemu-system-x86_64", *EMULATOR, "-kernel", kernel,
         "-initrd", "initrd", "-serial", "stdio", "-serial", "file:results",
         "-append", BOOT_OPTIONS, *DISK_OPTIONS],
        cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    return (result.stdout + result.stderr).decode(errors="replace")


def overlay_module(kernel):
    return kernel.with_name(kernel.name.replace("vmlinuz", "overlay") + ".ko")


def run_in_guest(kernel, folder, script, programs=()):
    """The script starts in an empty folder, whose files then appear in `folder`."""
    allow_time_for_a_boot()
    root = Path(folder) / "root"
    for name in ("bin", "proc", "sys", "dev", "out", "tmp", "etc"):
        (root / name).mkdir(parents=True)
    for program in (shutil.which("busybox"), DWELL, *programs):
        install(root, program)
    shutil.copy(overlay_module(kernel), root / "overlay.ko")
    pack_initrd(root, INIT, script)
    console = boot(kernel, folder)
    results = (Path(folder) / "results").read_bytes()
    assert results, console
    tarfile.open(fileobj=io.BytesIO(results)).extractall(folder)
    log = (Path(folder) / "log").read_text(errors="replace")
    assert (Path(folder) / "status").read_text() == "0\n", console[-3000:] + log[-6000:]
    return log
