"""dwell doctor. Settings are changed only in a guest."""
import json
import shutil

import pytest

from guest import KERNELS, run_in_guest
from harness import denying, workload


def checkup(dwell, *prefix):
    """Also sees to it that the engine that doctor names is the one that record takes."""
    result = json.loads(dwell.run("doctor", "--json", prefix=prefix).stdout)
    dwell.record("true", prefix=prefix)
    assert result["engine"] == dwell.report()["engine"]
    for check in result["checks"].values():
        is_limited = check["status"] == "limited"
        assert is_limited == bool(check["cost"]) == bool(check["command"] or check["advice"])
    return result


@pytest.mark.root
def test_as_root(dwell):
    result = checkup(dwell)
    assert result["engine"] == "bpf"
    for key in ("btf", "bpf", "capabilities", "perf_event_paranoid", "scheduler_totals"):
        assert result["checks"][key]["status"] == "ok"


def test_as_an_ordinary_user(nobody):
    checks = checkup(nobody)["checks"]
    assert checks["bpf"]["command"] == f"sudo {nobody.program} record -- CMD"
    assert "CAP_BPF" in checks["capabilities"]["value"]
    assert checks["switch_hook"]["status"] == "unknown"
    text = nobody.run("doctor").stdout
    assert checks["bpf"]["command"] in text
    assert all(len(line) <= 80 for line in text.splitlines() if "sudo" not in line)


@pytest.mark.parametrize("calls", ["bpf,perf_event_open", "bpf,perf_event_open,ptrace"])
def test_under_seccomp(dwell, calls):
    result = checkup(dwell, *denying(calls))
    checks = result["checks"]
    assert result["engine"] == "proc" and checks["bpf"]["value"] == "denied by seccomp"
    assert checks["seccomp"]["value"] == "denies " + calls.replace(",", ", ")
    assert checks["hardware_counters"]["status"] == "unknown"


def test_few_open_files(nobody):
    check = checkup(nobody, "prlimit", "--nofile=256")["checks"]["open_files"]
    assert (check["status"], check["value"]) == ("limited", "up to 256")


GUEST_SCRIPT = r"""
sudo() { "$@"; }
as_nobody() { /bin/setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
look() {
    as_nobody dwell doctor --json >$1.json
    as_nobody dwell stacks --json parked >$1.stacks
}
sysctl -w kernel.yama.ptrace_scope=1
prlimit --pid $$ --memlock=0 --nofile=256
as_nobody parked 4 >parked.out &
until [ -s parked.out ]; do sleep 0.1; done

look before
/bin/setpriv --bounding-set -sys_admin dwell doctor --json >container.json
for step in between after; do
    as_nobody dwell doctor | grep -E 'sudo (sysctl|prlimit)' >fixes
    . ./fixes
    look $step
done
dwell stacks 2 2>kernel_thread || true
sysctl -w kernel.yama.ptrace_scope=3
dwell doctor --json >root.json
"""


@pytest.mark.guest
@pytest.mark.parametrize("kernel", KERNELS or [None], ids=lambda path: path and path.name)
def test_the_commands_lift_debians_limits(kernel, tmp_path):
    if not kernel:
        pytest.skip("no kernels: `make test-kernels` fetches them")
    run_in_guest(kernel, tmp_path, GUEST_SCRIPT,
                 [workload("parked"), shutil.which("setpriv"), shutil.which("prlimit")])

    def read(name):
        return json.loads((tmp_path / name).read_text())

    def status(name, key):
        return read(f"{name}.json")["checks"][key]["status"]

    assert [read(f"{name}.json")["engine"] for name in ("before", "after", "root")] == [
        "proc", "perf", "bpf"]
    assert read("before.json")["checks"]["perf_event_paranoid"]["value"].startswith("3")
    for key in ("perf_event_paranoid", "yama", "open_files"):
        assert (status("before", key), status("between", key)) == ("limited", "ok"), key
    assert [status(name, "locked_memory") for name in ("before", "between", "after")] == [
        "unknown", "limited", "ok"]
    assert {group["truncated"] for group in read("before.stacks")["groups"]} == {"no_access"}
    assert not read("before.stacks")["complete"] and read("after.stacks")["complete"]
    assert "--cap-add SYS_ADMIN" in read("container.json")["checks"]["bpf"]["command"]
    assert status("root", "yama") == "limited"
    assert "kernel thread" in (tmp_path / "kernel_thread").read_text()
