"""Draft a site file by asking the cluster, and change one key of an existing one."""

from collections.abc import Iterator
from pathlib import Path

import tomlkit

from labkit.connection import connection_to
from labkit.errors import SiteUnreachable
from labkit.files.whole_writes import write_whole
from labkit.jobs.room import limits_of_the_site, reservations_on
from labkit.jobs.session import Session
from labkit.model.records import Hardware, Partition
from labkit.model.site import Site
from labkit.schedulers.choice import NAMES, scheduler_named
from labkit.schedulers.interface import SiteKey
from labkit.site_setup.diagnosis import too_strict
from labkit.site_setup.install import USUAL_FOLDER

_EXAMPLES = {"setup": ["module load python"], "account": "course", "gpu": "gpu"}


def draft_site(way_in: Site) -> str:
    """The text of a site file for the cluster that `way_in` says how to reach."""
    site = _with_its_scheduler(way_in)
    session = Session(site.model_copy(update={"work_folder": "."}))
    hardware = session.hardware()
    roles = list(_roles(hardware))
    cpu_partition = next(name for role, name, _ in roles if role == "cpu")
    keys = site.model_dump(
        include={"host", "ssh_config", "ssh_options", "path"}, exclude_defaults=True
    )
    own_keys = session.scheduler.suggest_site_keys(session.output_of, hardware, cpu_partition)
    account = next((value for key, value, _ in own_keys if key == "account"), None)
    session.site = site.model_copy(update={"account": account or site.account})
    top: list[SiteKey] = [
        ("version", 1, "of this file's format"),
        ("scheduler", site.scheduler, session.output_of(session.scheduler.version_command).strip()),
        *((key, value, "") for key, value in keys.items()),
        ("setup", None, "lines to run before each job"),
        ("environment", USUAL_FOLDER, "`labkit site install` builds it"),
        *own_keys,
    ]
    heading = "# Drafted by `labkit site init`. Check each line, and then run: labkit doctor"
    lines = [heading, *map(_line, top), "", "[partitions]", *map(_line, roles), ""]
    return "\n".join([*lines, *_reservations(session), *_limits(session, cpu_partition)])


def _reservations(session: Session) -> list[str]:
    """A commented line for each. Only the instructor knows which one is the class's."""
    lines = [
        f'# cpu = "{each.name}"  # {each}, for {each.for_whom}' for each in reservations_on(session)
    ]
    heading = "[reservations]  # Remove the # before your class's, or jobs may wait for its nodes"
    return [heading, *lines[:12], ""] if lines else []


def _limits(session: Session, partition: str | None) -> list[str]:
    """These are comments, because labkit asks the site, and a student's limits may differ."""
    limits = limits_of_the_site(session, partition)
    return [f"# {sentence}" for sentence in (str(limits), too_strict(limits)) if sentence] + [""]


def _with_its_scheduler(site: Site) -> Site:
    for name in NAMES:
        guess, program = site.model_copy(update={"scheduler": name}), scheduler_named(name).program
        if found := connection_to(guess).run(f"type -P {program}", "/", timeout=120).stdout.strip():
            # With its folder on record, no call needs a slow login shell to find it.
            folder = str(Path(found).parent)
            is_usual = folder in ("/bin", "/usr/bin", "/usr/local/bin", *site.path)
            return guess.model_copy(update={"path": site.path + (() if is_usual else (folder,))})
    raise SiteUnreachable(
        f"Neither sbatch nor qsub was found on {site.host or 'this machine'}. Name the cluster's "
        "login node, as in: labkit site init login.example.org"
    )


def _roles(hardware: Hardware) -> Iterator[SiteKey]:
    def has_gpus(partition: Partition) -> bool:
        return partition.max_gpus != 0 and any(node.gpus or node.shards for node in partition.nodes)

    cpu = sorted(hardware.partitions, key=lambda p: (not p.is_default, has_gpus(p)))
    gpu = sorted(filter(has_gpus, cpu), key=lambda p: "gpu" not in p.name.lower())
    for role, fitting in (("cpu", cpu), ("gpu", gpu)):
        others = ", ".join(partition.name for partition in fitting[1:13]) or "none"
        yield role, fitting[0].name if fitting else None, f"others: {others}"


def _line(entry: SiteKey) -> str:
    """One key with its comment. A key with no value is commented out, with an example."""
    key, value, comment = entry
    shown = tomlkit.dumps({key: _EXAMPLES.get(key, "") if value is None else value}).strip()
    text = f"# {shown}" if value is None else shown
    return f"{text:40} # {' '.join(comment.split())}" if comment else text


def set_environment(file: Path, folder: str) -> None:
    """Set `environment` in a site file, and keep the instructor's comments and order."""
    document = tomlkit.parse(file.read_text(encoding="utf-8-sig"))
    document["environment"] = folder
    write_whole(file.resolve(), tomlkit.dumps(document))
