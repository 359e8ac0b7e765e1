"""The way to a site, through the practice cluster's real sshd."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pexpect
import pytest

import labkit
from labkit import Job
from labkit.errors import CommandFailed, LoginNeeded, SiteUnreachable
from labkit.practice.config import ssh_client
from tests.commands import run_here, run_labkit
from tests.sample_jobs import SMALL
from tests.sites import like_practice
from tests.stand_in_programs import stand_in
from tests.tools import need


@pytest.fixture
def home(local, labkit_home):
    return labkit_home / "practice/home"


@contextmanager
def changed(file, change):
    before = file.read_text() if file.exists() else None
    file.write_text(change(before or ""))
    try:
        yield
    finally:
        file.unlink() if before is None else file.write_text(before)


def own_config(folder, **changes):
    """practice-ssh's SSH config, with some settings replaced."""
    text = Path(labkit.connect("practice-ssh").site.ssh_config).read_text()
    lines = [line for line in text.splitlines() if line.split()[0] not in changes]
    lines += [f"    {key} {value}" for key, value in changes.items()]
    (folder / "config").write_text("\n".join(lines) + "\n")
    return str(folder / "config")


@pytest.mark.adapts
def test_one_login_is_shared_and_nothing_else_ever_asks(home, tmp_path, labkit_home):
    key, secret = tmp_path / "key", "two words of mine"
    subprocess.run(
        [ssh_client("ssh-keygen"), "-q", "-t", "ed25519", "-N", secret, "-f", key], check=True
    )
    known = tmp_path / "known"
    config = own_config(
        tmp_path, IdentityFile=key, UserKnownHostsFile=known, StrictHostKeyChecking="no"
    )
    site = like_practice("practice-ssh", ssh_config=config)
    with pytest.raises(LoginNeeded, match=r"(?s)Host key verification failed.*labkit login"):
        labkit.connect(site).jobs()
    assert run_labkit("login", "--site", site).returncode == 1  # it has no terminal
    assert not known.exists()
    public = key.with_suffix(".pub").read_text()
    with changed(home / ".ssh/authorized_keys", lambda keys: keys + public):
        login = pexpect.spawn(sys.executable, ["-m", "labkit", "login", "--site", site], timeout=60)
        try:
            login.expect("SHA256:.*yes/no")
            login.sendline("yes")
            login.expect("passphrase")
            login.sendline(secret)
            login.expect("Logged in")
            login.expect(pexpect.EOF)
            login.close()
            run = labkit.connect(site).submit(Job("echo hello", **SMALL)).wait()
            assert run.output() == "hello\n"
            assert "Logged in" in run_labkit("login", "--site", site).stdout
        finally:
            closing = run_here("login", "--close", "--site", site)
        assert "closed" in closing.stdout
        with pytest.raises(LoginNeeded, match="Permission denied"):
            labkit.connect(site).jobs()
    ours = [f for top in (labkit_home / "jobs", Path.cwd()) for f in top.rglob("*") if f.is_file()]
    assert not any(secret.encode() in f.read_bytes() or b"PRIVATE" in f.read_bytes() for f in ours)


def test_the_users_own_config_applies_with_its_jump_host(home, tmp_path):
    config = Path(own_config(tmp_path))
    gate = config.read_text().replace("Host practice", "Host gate")
    config.write_text(f"{config.read_text()}    ProxyJump gate\n    RemoteCommand tmux\n{gate}")
    assert (
        labkit.connect(like_practice("practice-ssh", ssh_config=str(config)))
        .shell("echo in")
        .stdout
        == "in\n"
    )


@pytest.mark.parametrize(
    ("shell", "chatter", "login_file", "setting"),
    [
        ("bash", ".bashrc", ".bash_profile", 'export PATH={}:"$PATH"; module() {{ :; }}'),
        ("zsh", ".zshenv", ".zprofile", 'export PATH={}:"$PATH"'),
        ("tcsh", ".tcshrc", ".login", 'setenv PATH {}:"$PATH"'),
    ],
)
@pytest.mark.adapts
def test_any_login_shell(home, folder, tmp_path, shell, chatter, login_file, setting):
    """It is noisy, has another locale, and has the scheduler on PATH only after a full login."""
    need(shell)
    program = shutil.which(shell)
    (tmp_path / "slurm").symlink_to(labkit.connect("practice").site.path[0])
    assign = "setenv {} {}" if shell == "tcsh" else "export {}={}"
    noise = "\n".join(
        [
            "printf 'Vítejte: 93%%'",
            assign.format("PATH", "/usr/bin:/bin"),
            assign.format("LC_ALL", "cs_CZ.UTF-8"),
            "",
        ]
    )
    login = f"echo Hello\n{setting.format(tmp_path / 'slurm')}\n"
    setup = ["module load x", "echo 12345"] if shell == "bash" else []
    cluster = labkit.connect(
        like_practice("practice-ssh", path=[], setup=setup, work_folder="můj kurz")
    )
    (folder / "má data").mkdir()
    (folder / "má data/vstup 1.txt").write_text("ok")
    job = Job(
        'cp "má data/vstup 1.txt" "výstup 1.txt"', inputs="má data", results="výstup 1.txt", **SMALL
    )
    with (
        changed(home.parent / "etc/passwd", lambda users: users.replace("/bin/bash", program)),
        changed(home / chatter, lambda _: noise),
        changed(home / login_file, lambda _: login + "export -f module\n" * (shell == "bash")),
    ):
        assert len(cluster.hardware().nodes) == 3
        assert cluster.submit(job).wait().state == "COMPLETED"
    assert (folder / "výstup 1.txt").read_text() == "ok"


@pytest.mark.parametrize("stays_down", [False, True])
@pytest.mark.needs("ssh")
def test_a_line_that_drops_during_sbatch_makes_one_job(home, tmp_path, stays_down):
    real = labkit.connect("practice").site.path
    began, down = (shlex.quote(str(tmp_path / name)) for name in ("began", "down"))
    stand_in(
        tmp_path / "bin",
        "sbatch",
        f'touch {began}; sleep 1; exec {shlex.quote(real[0])}/sbatch "$@"',
    )
    ssh = stand_in(
        tmp_path,
        "ssh",
        f"""[ -e {down} ] && exit 255; [ -e {began} ] && exec ssh "$@"
        ssh "$@" <&0 &
        while kill -0 $! 2>/dev/null && [ ! -e {began} ]; do sleep 0.02; done
        [ -e {began} ] && {{ kill $!; {f"touch {down};" * stays_down} exit 255; }}
        wait $!""",
    )
    site = like_practice("practice-ssh", ssh_program=ssh, path=[str(tmp_path / "bin"), *real])
    cluster, job = labkit.connect(site), Job("true", name=f"once-{stays_down}", **SMALL)
    if stays_down:
        with pytest.raises(SiteUnreachable, match="may have been submitted"):
            cluster.submit(job)
        (tmp_path / "down").unlink()
    run = cluster.submit(job)
    assert [each.id for each in cluster.jobs(ended=True) if each.name == job.name] == [run.id]
    assert cluster.submit(job).id != run.id


@pytest.mark.parametrize("cut_at", [4096, 5000, 600_000])
@pytest.mark.needs("ssh")
def test_a_copy_that_is_cut_off_replaces_nothing(home, folder, tmp_path, cut_at):
    whole = labkit.connect(like_practice("practice-ssh", work_folder=str(tmp_path / "there")))
    for side in (folder, tmp_path / "there"):
        side.mkdir(exist_ok=True)
        (side / "a").write_bytes(side.name.encode())
        (side / "b").write_bytes(os.urandom(10**6))
    before = {
        file: file.read_bytes()
        for side in (folder, tmp_path / "there")
        for file in side.glob("[ab]")
    }
    cuts = {
        "send": f'head -c {cut_at} | ssh "$@"',
        "fetch": f'ssh "$@" | head -c {cut_at}; exit 255',
    }
    for way, cut in cuts.items():
        site = whole.site.model_copy(update={"ssh_program": stand_in(tmp_path, "ssh", cut)})
        with pytest.raises((SiteUnreachable, CommandFailed)):
            getattr(labkit.Cluster(site), way)("a", "b")
        assert all(file.read_bytes() == content for file, content in before.items())
    assert not [*folder.glob(".labkit-*"), *(tmp_path / "there").glob(".labkit-*")]
    with pytest.raises(CommandFailed, match="nothing"):
        whole.fetch("a", "nothing")
    whole.fetch("a", "b")
    assert (folder / "a").read_text() == "there"


def test_a_job_is_picked_up_by_another_process(cluster, folder, tmp_path):
    job = cluster.submit(Job("sleep 1; echo made > out.txt; echo said", results="out.txt", **SMALL))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        result = run_labkit("wait", job.id, "--site", cluster.site.name)
    assert (result.returncode, result.stdout.split("\n")[0]) == (0, "said")
    assert (folder / "out.txt").read_text() == "made\n"
    again = labkit.Cluster(cluster.site).job()
    assert (again.id, again.state, again.script) == (job.id, "COMPLETED", job.script)
    assert "has not submitted job 1 " in run_here("wait", "1", "--site", cluster.site.name).stderr
