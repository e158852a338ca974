"""Each way to get dwell, from a clone of the last commit, used away from any checkout."""
import os
import re
import shutil
import stat
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import ROOT, Dwell, open_folder, seconds_in, wait_until

pytestmark = pytest.mark.packages


def run(*argv, **options):
    result = subprocess.run([str(word) for word in argv], capture_output=True, text=True,
                            stdin=subprocess.DEVNULL, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def clone():
    """Compiled once. Every package is made from those objects."""
    with open_folder() as folder:
        clone = Path(folder) / "dwell"
        run("git", "clone", "-q", "--depth=1", f"file://{ROOT}", clone)
        run("make", "-C", clone, "BUILD=build", "demo", "deb", "static")
        yield clone


@pytest.fixture(scope="module")
def prefix(clone):
    run("make", "-C", clone, "BUILD=build", "install", f"DESTDIR={clone.parent}", "PREFIX=/opt/d")
    return clone.parent / "opt/d"


def do_main_job(clone, folder, program, prefix=(), options=()):
    shutil.copy(clone / "build/shop", folder)
    dwell = Dwell(folder)
    dwell.program = program
    dwell.record(*options, "./shop", prefix=prefix)
    assert re.search(r"charge_card +shop\.c:\d+", dwell.run("report", prefix=prefix).stdout)
    dwell.run("view", "-o", "page.html", prefix=prefix)
    assert "</script>" in (folder / "page.html").read_text()
    dwell.program = clone / "build/dwell"
    rows = [row for row in dwell.folded() if "main" in row[1]]
    assert seconds_in(rows, "charge_card") > 0.5


def assert_unprivileged(paths):
    files = [path for path in paths if path.is_file()]
    assert any(path.name == "dwell" for path in files)
    for path in files:
        assert not path.stat().st_mode & (stat.S_ISUID | stat.S_ISGID | stat.S_IWOTH), path
        assert "security.capability" not in os.listxattr(path), path


def test_clone(clone, tmp_path):
    do_main_job(clone, tmp_path, clone / "build/dwell")
    assert run("git", "-C", clone, "status", "--porcelain") == ""


def test_install_and_uninstall(clone, tmp_path):
    make = ("make", "-C", clone, "BUILD=build", f"DESTDIR={tmp_path}/a b")
    run(*make, "install")
    assert run(tmp_path / "a b/usr/local/bin/dwell", "--version").startswith("dwell ")
    assert_unprivileged(tmp_path.rglob("*"))
    run(*make, "uninstall")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


@pytest.mark.root
def test_deb(clone, tmp_path, spawn):
    if Path("/usr/bin/dwell").exists():
        pytest.skip("dwell is installed, and this test would remove it")
    [deb] = clone.glob("build/*.deb")
    # The maintainer's address comes from DEBEMAIL, and the default reaches nobody.
    lintian = spawn("lintian", "--fail-on=error,warning", "--suppress-tags=bogus-mail-host,"
                    "bogus-mail-host-in-debian-changelog", deb)
    assert "libbpf" in run("dpkg-deb", "--field", deb, "Depends")
    assert not re.search("inst|rm", run("sh", "-c", 'dpkg-deb --ctrl-tarfile "$0" | tar t', deb))
    run("apt-get", "install", "-y", "-o", "DPkg::Lock::Timeout=120", deb)
    try:
        assert_unprivileged(map(Path, run("dpkg", "--listfiles", "dwell").splitlines()))
        do_main_job(clone, tmp_path, "/usr/bin/dwell")
    finally:
        run("apt-get", "purge", "-y", "-o", "DPkg::Lock::Timeout=120", "dwell")
    assert not Path("/usr/bin/dwell").exists()
    complaints = lintian.stdout.read()
    assert lintian.wait() == 0, complaints


def test_static_release_relinks(clone, tmp_path):
    [archive] = clone.glob("build/*-static-*.tar.gz")
    with tarfile.open(archive) as tar:
        assert not any(member.mode & 0o6000 for member in tar)
    run("tar", "xf", archive, "--strip-components=1", cwd=tmp_path)
    notice = (tmp_path / "NOTICE").read_text()
    summary = notice[:notice.index("licences/")].lower().replace("mini-", "m")
    packages = re.findall(r"^  (\S+-dev): ", notice, re.M)
    assert {"libdw-dev", "libiberty-dev", "libc6-dev"} <= set(packages)
    for package in packages:
        assert (tmp_path / "licences" / package).stat().st_size
        name = re.match(r"(?:lib)?([a-z]+)", package)[1]
        assert {"bz": "bzip2", "c": "glibc"}.get(name, name) in summary, package
    (tmp_path / "dwell").unlink()
    run(tmp_path / "relink/link")
    assert run(tmp_path / "dwell", "--version").startswith("dwell ")


@pytest.fixture
def bare(clone):
    """A root with the static binary and one user in it, and the prefix that enters it."""
    with open_folder() as folder:
        root = Path(folder)
        shutil.copy(clone / "build/static/dwell", root)
        for name in ("proc", "sys", "dev", "etc"):
            (root / name).mkdir()
        (root / "etc/passwd").write_text("ann:x:4321:4321::/:/dwell\n")
        (root / "etc/nsswitch.conf").write_text("passwd: absent [UNAVAIL=return] files\n")
        enter = 'for d in proc sys dev; do mount --rbind /$d $d; done; exec chroot . "$@"'
        yield root, ("unshare", "--mount", "sh", "-ec", enter, "sh")


@pytest.mark.root
def test_static_in_an_empty_root(clone, bare):
    root, enter = bare
    run("cc", "-O2", "-g", "-static", "-pthread", clone / "examples/shop.c",
        "-o", root / "sh\u00f6p")
    dwell = Dwell(root)
    dwell.program = "/dwell"
    dwell.record("--user", "ann", "/sh\u00f6p", prefix=enter)
    report = dwell.run("report", prefix=enter).stdout
    assert re.search(r"charge_card +shop\.c:\d+", report)
    assert r"sh\xc3\xb6p" in report  # there is no locale
    dwell.file.chmod(0o644)
    dwell.record("-o", "view.rec", "--user", "ann", "/dwell", "view", "-o", "page.html",
                 prefix=enter)
    assert (root / "page.html").stat().st_uid == 4321
    assert "</script>" in (root / "page.html").read_text()


def test_static_unwinds_without_tables(clone, tmp_path):
    """Its decoder is not that of the other builds."""
    run("cc", "-O2", "-pthread", "-fno-asynchronous-unwind-tables", "-fomit-frame-pointer",
        "-fno-inline", clone / "examples/shop.c", "-o", tmp_path / "bare")
    dwell = Dwell(tmp_path)
    dwell.program = clone / "build/static/dwell"
    dwell.record("./bare")
    assert seconds_in([row for row in dwell.folded() if "main" in row[1]], "charge_card") > 0.5


@pytest.fixture
def terminal(tmp_path):
    """Runs a command in tmux, types keys, and waits for a text."""
    tmux = ("tmux", "-u", "-S", tmp_path / "tmux", "-f", "/dev/null")

    def see(text, *keys):
        run(*tmux, "send-keys", *keys)
        wait_until(lambda: text in run(*tmux, "capture-pane", "-p"), f"'{text}' shows", 20)

    def start(*argv):
        run(*tmux, "new-session", "-d", "-x", "120", "-c", tmp_path, *argv)
        return see

    yield start
    run(*tmux, "kill-server")


def test_static_top_shows_utf8(clone, tmp_path, terminal, spawn):
    target = spawn(shutil.copy("/bin/sleep", tmp_path / "caf\u00e9"), "60")
    see = terminal("env", "LANG=C.UTF-8", clone / "build/static/dwell", "top", "-p", target.pid)
    see("caf\u00e9")


def commands_of(prefix, *path):
    """Yields each command's words, and the long options that argp gives as its --usage."""
    text = run(prefix / "bin/dwell", *path, "--help")
    if "COMMAND" not in text.splitlines()[0]:
        yield path, set(re.findall(r"\[(--[\w-]+)", run(prefix / "bin/dwell", *path, "--usage")))
        return
    for name in re.findall(r"^  ([a-z-]+) +[A-Z]", text.split("Examples:")[0], re.M):
        yield from commands_of(prefix, *path, name)


def test_man_pages(prefix):
    def man(name):
        result = subprocess.run(["man", "--warnings", "-M", prefix / "share/man", name],
                                capture_output=True, text=True, check=True)
        assert result.stderr == ""
        return result.stdout

    overview = man("dwell")
    commands = dict(commands_of(prefix))
    assert "--pid" in commands["record",]
    for path, options in commands.items():
        assert f"dwell-{path[0]}(1)" in overview
        page = man("-".join(("dwell", *path)))
        assert options <= set(re.findall(r"^ +(?:-., )?(--[\w-]+)", page, re.M))
        assert "EXAMPLES" in page


def test_every_option_is_completed(prefix):
    for path, options in commands_of(prefix):
        offered = run("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
                      prefix / "share/fish/vendor_completions.d/dwell.fish",
                      " ".join(("dwell", *path, "--")))
        assert {line.split()[0] for line in offered.splitlines()} == options


@pytest.mark.parametrize("shell, setup", [
    ("bash --norc", ". {}/bash-completion/completions/dwell"),
    ("zsh -f", "fpath+=({}/zsh/site-functions); autoload compinit; compinit -uD"),
    ("fish --no-config", "set fish_autosuggestion_enabled 0; "
                         "source {}/fish/vendor_completions.d/dwell.fish"),
], ids=["bash", "zsh", "fish"])
def test_tab_key(prefix, tmp_path, terminal, shell, setup):
    (tmp_path / "yesterday.rec").touch()
    see = terminal("env", f"HOME={tmp_path}", f"PATH={prefix}/bin:/usr/bin:/bin", *shell.split())
    see("ready", setup.format(prefix / "share") + "; printf 'rea%s\\n' dy", "Enter")
    for typed, rest in [("symb", "olize"), ("record --no-ch", "ildren"),
                        ("export --format spe", "edscope"), ("report --kind=page", "-fault"),
                        ("record -q --engine pr", "oc"), ("report --json yest", "erday.rec"),
                        ("record -o x -- whoam", "i")]:
        see(f"dwell {typed}{rest}", "C-u", f"dwell {typed}", "Tab")
