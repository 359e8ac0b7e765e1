"""The strict site: a second real Slurm behind SSH, set up as a centre with few resources would.

It allows a user four submitted and two running jobs, of 30 minutes each. Its CPU nodes are all
reserved, and a job that names no memory takes a whole node. It has no default partition and no
default MPI. A login there has Lmod and SBATCH_EXPORT=NONE, and no `python`.

It is the practice cluster with other settings. `python -m tests.strict_site` starts it in
LABKIT_HOME, and `labkit cluster down` stops it.
"""

import getpass
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

import jinja2
import tomli_w

from labkit import practice
from labkit.files.folders import example_sites, sites_folder
from labkit.practice import config, daemons
from labkit.practice.state import practice_folder
from tests.commands import run_labkit
from tests.tools import LMOD_PROFILE

CHANGES = {
    "slurm.conf": {
        "ClusterName=practice": "ClusterName=strict\nAccountingStorageEnforce=limits,qos",
        "MpiDefault=pmi2": "MpiDefault=none",
        "DefMemPerCPU=512\n": "",
        "PartitionName=normal Nodes=cpu[1-2] Default=YES": "PartitionName=batch Nodes=cpu[1-2]",
    },
    "task-prolog": {
        # A real node has Slurm's commands in a usual place, even for a job with no variables.
        "{% if has_modules %}": 'echo "export PATH=${PATH:-/bin}:{{ dir }}/bin"\n{% if 0 %}'
    },
    "sshd_config": {"SetEnv ": "SetEnv SBATCH_EXPORT=NONE MODULEPATH={{ dir }}/modulefiles "},
    "bash_profile": {
        'export PATH={{ path | quote }}:"$PATH"': 'export PATH={{ dir }}/bin:"$PATH"',
        "{{ dir }}/etc/modules.sh": str(LMOD_PROFILE),
    },
}
USER = getpass.getuser()
RULES = [
    "sacctmgr -i add qos class MaxSubmitJobsPerUser=4 MaxWall=30",
    "sacctmgr -i add account course MaxJobs=2",
    f"sacctmgr -i add user {USER} Account=course QOS=class DefaultQOS=class",
    f"sacctmgr -i modify user {USER} set DefaultAccount=course",
    f"scontrol create reservation ReservationName=class Users={USER} Nodes=cpu[1-2] "
    "StartTime=now Duration=1-0",
]


def _make_database(state, make_it=daemons._make_database):
    """Add MariaDB's table of procedures, without which slurmdbd cannot keep an account's limits."""
    make_it(state)
    share = config.program(state, "mariadbd").parent.parent / "share"
    tables = next(share.glob("m*/m*_system_tables.sql")).read_text().splitlines()
    create = next(line for line in tables if "CREATE TABLE IF NOT EXISTS proc " in line)
    subprocess.run(
        [*daemons._command("mariadbd", state), "--bootstrap"],
        env=daemons.environment_of("mariadbd", state),
        input=f"CREATE DATABASE IF NOT EXISTS mysql;\nUSE mysql;\n{create}\n".encode(),
        check=True,
    )


def start(changes=CHANGES, rules=RULES):
    """Start the practice cluster of this process's LABKIT_HOME with these changes."""
    loader, changed = config._templates.loader, {}
    for name, pairs in changes.items():
        changed[name] = loader.get_source(config._templates, name)[0]
        for old, new in pairs.items():
            assert old in changed[name], f"{name} no longer has {old}"
            changed[name] = changed[name].replace(old, new)
    config._templates.loader = jinja2.ChoiceLoader([jinja2.DictLoader(changed), loader])
    daemons._make_database = _make_database
    practice.up()
    for program, *words in map(str.split, rules):
        subprocess.run([practice_folder() / "bin" / program, *words], check=True)


@contextmanager
def second_cluster(home, start_it=("-m", "tests.strict_site")):
    """Run another cluster in `home`, with the programs that the first has downloaded."""
    (home / "practice").mkdir(parents=True)
    if (programs := practice_folder() / "programs").exists():
        (home / "practice/programs").symlink_to(programs)
    try:
        subprocess.run(
            ["env", f"LABKIT_HOME={home}", sys.executable, *start_it],
            cwd=Path(__file__).parent.parent,
            check=True,
        )
        yield home / "practice"
    finally:
        run_labkit("cluster", "down", LABKIT_HOME=str(home))


def write_site_file(folder):
    """Name the site `strict`. This is the example file, less the limits, which labkit must read."""
    keys = tomllib.loads(example_sites()["strict"].read_text(encoding="utf-8"))
    del keys["limits"]
    keys |= {
        "host": "practice",
        "ssh_config": str(folder / "etc/ssh_config"),
        "ssh_program": config.ssh_client("ssh"),
        "environment": sys.prefix,
        "simulated_gpus": practice.status().simulated_gpu,
        "poll_seconds": 0.25,
        "scratch": {"folder": "$SCRATCH"},
    }
    (sites_folder() / "strict.toml").write_text(tomli_w.dumps(keys), encoding="utf-8")


if __name__ == "__main__":
    start()
