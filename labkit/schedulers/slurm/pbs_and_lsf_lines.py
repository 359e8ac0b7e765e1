"""Read #PBS and #BSUB lines as sbatch does.

These are the directives of two other schedulers, PBS and LSF. sbatch reads them too, and they
override its own #SBATCH lines.
"""

import getopt
import re
from collections.abc import Iterator

from labkit.model.script import Option, Problem
from labkit.schedulers.slurm.directives import Lines

COMMANDS_READ = 100  # sbatch still reads #PBS and #BSUB lines after this many commands

# The one-letter options that sbatch accepts on these lines, in getopt's notation. _MEANINGS has the
# sbatch options into which it turns some of them.
_LETTERS = {
    "#BSUB": "c:e:J:m:M:n:o:q:W:x",
    "#PBS": "a:A:c:C:e:hIj:J:k:l:m:M:N:o:p:q:r:S:t:u:v:VW:z",
}
_MEANINGS = {
    "#BSUB": "c:chdir e:error J:job-name m:nodelist M:mem-per-cpu n:ntasks o:output q:partition "
    "W:time x:exclusive",
    "#PBS": "A:account e:error h:hold J:array M:mail-user N:job-name o:output q:partition t:array",
}
# One resource after -l. Its value ends at a comma, or at a colon for select, ncpus and mpiprocs.
_RESOURCE = re.compile(
    r"(?i)(walltime|p?cput|p?v?mem|nodes)=([^,]*)|(select|ncpus|mpiprocs)=([^:]*)"
)
_RESOURCES = {
    **dict.fromkeys(["walltime", "cput", "pcput"], "time"),
    **{"mem": "mem", "select": "nodes", "ncpus": "mincpus", "mpiprocs": "ntasks-per-node"},
}


def pbs_and_lsf_options(lines: list[str], found: Lines) -> list[Option]:
    """Translate a script's #BSUB or #PBS lines into sbatch's options.

    If the script has any #BSUB line, sbatch ignores its #PBS lines.
    """
    for prefix in _LETTERS:
        if directives := list(_lines_with(prefix, lines)):
            return [option for line in directives for option in _read(prefix, *line, found)]
    return []


def _lines_with(prefix: str, lines: list[str]) -> Iterator[tuple[int, str]]:
    commands = 0
    for number, line in enumerate(lines, start=1):
        if line.startswith(prefix):
            yield number, line.removeprefix(prefix)
        commands += not line.startswith("#")
        if commands > COMMANDS_READ:
            return


def _read(prefix: str, number: int, directive: str, found: Lines) -> Iterator[Option]:
    words = [word for _, word in found.words_of(number, directive)]
    try:
        pairs, left_over = getopt.getopt(words, _LETTERS[prefix])
    except getopt.GetoptError:
        pairs, left_over = [], words
    if left_over:
        what = f"sbatch reads {prefix} lines too, and cannot understand this one."
        fix = "Write it with #SBATCH, or add #SBATCH --ignore-pbs."
        found.problems.append(Problem(number, "foreign-directive-invalid", what, fix))
    meanings = dict(pair.split(":") for pair in _MEANINGS[prefix].split())
    for flag, value in pairs:
        if (letter := flag[1:]) in meanings:
            is_range = meanings[letter] == "ntasks"  # sbatch takes the max of LSF's "min,max"
            yield Option(number, meanings[letter], value.split(",")[-1] if is_range else value)
        elif letter == "l":
            yield from (Option(number, *pair) for pair in _resources(value).items())


def _resources(text: str) -> dict[str, str]:
    given = {(m[1] or m[3]).lower(): m[2] or m[4] or "" for m in _RESOURCE.finditer(text)}
    options = {_RESOURCES[name]: value for name, value in given.items() if name in _RESOURCES}
    if torque := re.match(r"([0-9]{1,9})(?:.*:ppn=([0-9]{1,9}))?", given.get("nodes", "")):
        options["nodes"] = torque[1]
        if torque[2]:
            options["ntasks"] = str(int(torque[1]) * int(torque[2]))
    chunk = [given.get(name, "") for name in ("select", "ncpus", "mpiprocs")]
    if all(re.fullmatch("[1-9][0-9]{0,8}", n) for n in chunk) and int(chunk[1]) > int(chunk[2]):
        options["cpus-per-task"] = str(int(chunk[1]) // int(chunk[2]))
    return options
