"""Write the practice cluster's files: configuration, keys, command wrappers and site files."""

import os
import secrets
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import jinja2
import tomli_w

from labkit.errors import PracticeError
from labkit.files.folders import sites_folder
from labkit.files.whole_writes import write_whole
from labkit.model.site import Scratch, Site
from labkit.model.site_choice import PRACTICE_SITES, START_PRACTICE
from labkit.practice import gpus, modules, programs
from labkit.practice.state import NODES, State, practice_folder

# Jobs and logins carry this variable, so that `down` can tell them from the user's other work.
MARK = "LABKIT_PRACTICE_RUN"

# Creating this folder creates the database. If slurmdbd had to create it, it would reuse a failed
# connection, on which Debian 13's client library then refuses every query.
_DATABASE = "db/slurm_acct_db"
NODES_CONFIG = "slurm-nodes.conf"
_FOLDERS = ("bin", _DATABASE, "dev", "etc", "home/.ssh", "log", "run", "sbin", "state", "tmp")
_CONFIG_FILES = (
    *("slurm.conf", "slurmdbd.conf", "gres.conf", "cgroup.conf", "task-prolog"),
    *("hosts", "passwd", "group", "shadow", "sshd_config", "ssh_config"),
    *("modules.sh", "labkit-bash-env", "bashrc"),
)

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters["quote"] = lambda value: shlex.quote(str(value))


def user_name() -> str:
    """Return the name of the user who runs labkit, and so the cluster."""
    import pwd  # Linux only, like the cluster

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        raise PracticeError(
            f"Your user id, {os.getuid()}, has no name here, and Slurm and ssh need one. "
            "Add it to /etc/passwd, or install libnss-unknown, as labkit's own image does."
        ) from None


def program(state: State, name: str) -> Path:
    """Return the path of one of the cluster's programs or libraries."""
    found = programs.find(name, state.link / "programs")
    assert found is not None, "programs.provide() comes first"
    return found


def library_path(state: State) -> str:
    """Return the folders of the unpacked libraries, in the form of LD_LIBRARY_PATH."""
    return os.pathsep.join(map(str, programs.library_folders(state.link / "programs")))


def ssh_client(name: str) -> str:
    """Return the command for ssh, scp or the like: the installed one, or else the unpacked one."""
    return name if programs.installed(name) else str(practice_folder() / "bin" / name)


def path_folders() -> tuple[str, ...]:
    """Return the folders that go first on PATH: the cluster's Slurm, and the course's Python."""
    return str(practice_folder() / "bin"), str(Path(sys.executable).parent)


def module_init() -> Path | None:
    """Return the file that defines `module`, or None if the cluster has never been started."""
    return modules.init_file() if modules.init_file().exists() else None


def write_all(state: State) -> None:
    """Write every file that the daemons and Slurm's commands need. Existing keys are kept."""
    for folder in (
        *_FOLDERS,
        *(f"{kind}/{node}" for kind in ("spool", "scratch") for node in NODES),
    ):
        (state.link / folder).mkdir(parents=True, exist_ok=True)
    values = _values(state)
    for name in _CONFIG_FILES:
        _render(name, state.link / "etc" / name, values)
    _render("slurm.conf", state.link / "etc" / NODES_CONFIG, values | {"for_nodes": True})
    (state.link / "home" / ".Xauthority").touch(mode=0o600)  # or xauth complains at each login
    (state.link / "etc" / "task-prolog").chmod(0o700)
    _render("bash_profile", state.link / "home" / ".bash_profile", values)
    _write_wrappers(state, values)
    _write_module_command(state, values)
    _write_links(state)
    _write_keys(state)


def _values(state: State) -> dict[str, Any]:
    """Return the variables that the templates use."""
    unpacked = state.link / "programs"
    folders = [*programs.library_folders(unpacked), *programs.library_folders(Path("/"))]
    return {
        "dir": state.link,
        "home": practice_folder() / "home",
        "ports": state.ports,
        "first_job_id": state.first_job_id,
        "user": user_name(),
        "uid": os.getuid(),
        "gid": os.getgid(),
        "mark": f"{MARK}={state.scratch}",
        "path": os.pathsep.join(path_folders()),
        "gpus": state.real_gpus or gpus.MOST_GPUS,
        "simulated": not state.real_gpus,
        "plugins": os.pathsep.join(str(f) for f in folders if f.name in ("slurm", "slurm-wlm")),
        "loader": programs.dynamic_loader(),
        "libraries": library_path(state),
        "nss_wrapper": program(state, "libnss_wrapper.so"),
        "sshd_helpers": {file.name: file for file in unpacked.glob("usr/lib/openssh/sshd-*")},
        "has_modules": programs.has_modules(),
        "module_init": modules.init_file(),
        "module_variables": modules.job_variables(state),
        "bash_env": modules.bash_env(),
        "for_nodes": False,
        "start_hint": START_PRACTICE,
    }


def _render(template: str, file: Path, values: dict[str, Any], mode: int = 0o600) -> None:
    file.write_text(_templates.get_template(template).render(values), encoding="utf-8")
    file.chmod(mode)


def _write_wrappers(state: State, values: dict[str, Any]) -> None:
    """Write a script for each of Slurm's commands, which runs it against this cluster.

    The SSH client's commands get one too, if they are not installed.
    """
    folder = state.link / "bin"
    (folder / programs.WRAPPERS_MARK).touch()
    for name in programs.SLURM_CLIENTS:
        own = {"name": name, "program": program(state, name)}
        _render("slurm-client", folder / name, values | own, 0o700)
    for name in programs.SSH_CLIENTS:
        (folder / name).unlink(missing_ok=True)
        if not programs.installed(name):
            _render("ssh-client", folder / name, values | {"program": program(state, name)}, 0o700)


def _write_module_command(state: State, values: dict[str, Any]) -> None:
    if values["has_modules"]:
        tclsh, modulecmd = (program(state, name) for name in programs.FOR_MODULES)
        library = next((state.link / "programs").glob("usr/share/tcltk/tcl8.6"), None)
        found = {"tclsh": tclsh, "modulecmd": modulecmd, "tcl_library": library}
        _render("modulecmd", state.link / "bin/modulecmd", values | found, 0o700)
        modules.write_modulefiles(state.link / "modulefiles")


def _write_links(state: State) -> None:
    # slurmctld crashes when it runs under Debian's name for it, slurmctld-wlm.
    links = {f"sbin/{name}": program(state, name) for name in programs.DAEMONS}
    # Slurm only numbers these, but leaves CUDA_VISIBLE_DEVICES empty unless they are devices.
    links |= {"dev/gpu0": Path("/dev/null"), "dev/gpu1": Path("/dev/zero")}
    for name, target in links.items():
        (state.link / name).unlink(missing_ok=True)
        (state.link / name).symlink_to(target)


def make_ssh_key(file: Path, *options: str) -> str:
    """Create an SSH key pair unless it exists, and return the public key."""
    public = file.with_name(f"{file.name}.pub")
    if not public.exists():
        file.unlink(missing_ok=True)
        command = [ssh_client("ssh-keygen"), "-q", "-N", "", "-C", "labkit", "-f", str(file)]
        result = subprocess.run([*command, *options], capture_output=True, text=True)
        if result.returncode:
            raise PracticeError(f"ssh-keygen could not make {file}:\n{result.stderr}")
    return public.read_text(encoding="utf-8")


def _write_keys(state: State) -> None:
    etc = state.link / "etc"
    if not (etc / "munge.key").exists():
        (etc / "munge.key").write_bytes(secrets.token_bytes(128))
    (etc / "munge.key").chmod(0o600)
    make_ssh_key(etc / "client_key", "-t", "ed25519")
    host_key = make_ssh_key(etc / "host_key", "-t", "ed25519")
    (etc / "known_hosts").write_text(f"practice {host_key}", encoding="utf-8")


def write_sites() -> None:
    """From here on the rest of labkit sees two ordinary sites."""
    local = Site(
        version=1,
        name="practice",
        path=path_folders(),
        module_init=str(init) if (init := module_init()) else None,
        scratch=Scratch(folder="$SCRATCH"),
        partitions={"cpu": "normal", "gpu": "gpu"},
        poll_seconds=0.25,
        when_down=START_PRACTICE,
        simulated_gpus=False if State.load().real_gpus else None,
    )
    remote = local.model_copy(
        update={
            "name": "practice-ssh",
            "host": "practice",
            "ssh_config": str(practice_folder() / "etc" / "ssh_config"),
            "ssh_program": ssh_client("ssh"),
        }
    )
    for site in (local, remote):  # a running notebook may be reading the file
        text = tomli_w.dumps(site.model_dump(exclude_defaults=True))
        write_whole(sites_folder() / f"{site.name}.toml", text)


def remove_sites() -> None:
    """Delete the two site files and the SSH configuration, so that nothing tries to connect."""
    for name in PRACTICE_SITES:
        (sites_folder() / f"{name}.toml").unlink(missing_ok=True)
    # The port that this file names may soon belong to another program.
    (practice_folder() / "etc" / "ssh_config").unlink(missing_ok=True)
