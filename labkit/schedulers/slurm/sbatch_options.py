"""List sbatch's options, and read a list of words by the same getopt rules as sbatch."""

import difflib
import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from labkit.model.script import Option, Problem
from labkit.text import DASHES, INVISIBLE, QUOTES, SPACES, quoted

# Every option that any release of Slurm from 22.05 to 26.05 has, grouped by whether it takes a
# value.
_NEED_A_VALUE = """
    account acctg-freq array autocomplete batch bb bbf begin chdir cluster cluster-constraint
    clusters comment constraint container container-id container-type context core-spec
    cores-per-socket cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot dependency
    distribution error exclude export export-file extra extra-node-info gid gpu-bind gpu-freq gpus
    gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint input job-name
    kill-on-invalid-dep licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu
    mem-per-gpu mem-update mincpus network nodefile nodelist nodes ntasks ntasks-per-core
    ntasks-per-gpu ntasks-per-node ntasks-per-socket ntasks-per-tres open-mode output partition
    power prefer priority profile qos reservation resources segment signal sockets-per-node
    switches tasks-per-node thread-spec threads-per-core time time-min tmp tres-bind tres-per-task
    uid wait-all-nodes wckey wrap
"""
_MAY_HAVE_A_VALUE = "exclusive get-user-env nice no-kill oom-kill-step propagate resv-ports"
_TAKE_NO_VALUE = """
    consolidate-segments contiguous external help hold ignore-pbs no-requeue overcommit
    oversubscribe parsable quiet reboot requeue spread-job spread-segments stepmgr test-only usage
    use-min-nodes verbose version wait
"""
WITH_VALUE = frozenset(_NEED_A_VALUE.split())
WITHOUT_VALUE = frozenset(_TAKE_NO_VALUE.split())
ALL = WITH_VALUE | WITHOUT_VALUE | frozenset(_MAY_HAVE_A_VALUE.split())

_SHORT = """
    A:account a:array B:extra-node-info b:begin C:constraint c:cpus-per-task D:chdir d:dependency
    e:error F:nodefile G:gpus H:hold h:help i:input J:job-name k:no-kill L:licenses M:clusters
    m:distribution N:nodes n:ntasks O:overcommit o:output p:partition Q:quiet q:qos S:core-spec
    s:oversubscribe t:time V:version v:verbose W:wait w:nodelist x:exclude
"""
SHORT = {pair[0]: pair[2:] for pair in _SHORT.split()}
ALIASES = {"tasks-per-node": "ntasks-per-node", "cluster": "clusters"}
# Names that people write from memory or from an old guide, and the option that each one means. Most
# are too unlike the real name for a spelling check to find it.
_MEANT = {
    **dict.fromkeys(["cpus", "cores", "ncpus", "threads"], "cpus-per-task"),
    **{"memory": "mem", "walltime": "time", "queue": "partition", "name": "job-name"},
    **{"workdir": "chdir", "email": "mail-user", "gpu": "gpus", "node": "nodes"},
}


@dataclass(frozen=True)
class Vocabulary:
    """The options of one command. sbatch and srun share most of theirs."""

    names: frozenset[str]
    with_value: frozenset[str]
    without_value: frozenset[str]
    short: dict[str, str]


SBATCH = Vocabulary(ALL, WITH_VALUE, WITHOUT_VALUE, SHORT)


class Refused(ValueError):
    """A word or value that sbatch would refuse.

    Its arguments are a code, what is wrong, and the fix. The caller knows the line, and turns it
    into a `Problem`.
    """


def read_options(words: Iterable[tuple[int, str]]) -> tuple[list[Option], list[Problem]]:
    """Turn (line number, word) pairs into options, and into problems where they are wrong.

    The words are read as one command line, because that is how sbatch treats a script's directives.
    """
    options, problems = [], []
    queue = deque(words)
    while queue:
        line, word = queue.popleft()
        if word == "--" and not queue:
            break
        try:
            options.append(take_option(line, word, queue, SBATCH))
        except Refused as refused:
            problems.append(Problem(line, *refused.args))
            while queue and queue[0][0] == line and not queue[0][1].startswith("-"):
                queue.popleft()  # probably the wrong option's value, not a second mistake
    return options, problems


def take_option(line: int, word: str, queue: deque[tuple[int, str]], known: Vocabulary) -> Option:
    """Read the option that `word` begins. Its value may be the next word in `queue`."""
    if word.startswith("--") and word != "--":
        spelling, equals, value = word[2:].partition("=")
        name, has_value = _full_name(spelling, known.names), bool(equals)
        if has_value and name in known.without_value:
            raise Refused("unexpected-value", f"--{name} takes no value.", f"Write only --{name}.")
    elif word.startswith("-") and word[1:2] in known.short:
        name, value = known.short[word[1]], word[2:]
        has_value = bool(value)
        if value and name in known.without_value:  # -Hv is -H -v
            queue.appendleft((line, f"-{value}"))
            value = ""
    else:
        _refuse_pasted(word)
        fix = "Write --option=value, with two dashes, and no spaces around = or in the value."
        raise Refused("stray-word", f"{quoted(word)} is not an option.", fix)
    if name in known.with_value and not has_value:
        if not queue:
            raise Refused("missing-value", f"--{name} needs a value.", f"Write --{name}=VALUE.")
        value = queue.popleft()[1]
    return Option(line, ALIASES.get(name, name), value)


def _refuse_pasted(word: str) -> None:
    if re.search(f"[{DASHES}{SPACES}{INVISIBLE}{QUOTES}\ufffd]", word):
        what = f"{quoted(word)} has a pasted dash, quote or space."
        raise Refused("pasted-character", what, "Type it again by hand.")


def _full_name(spelling: str, names: frozenset[str]) -> str:
    matches = (
        [spelling] if spelling in names else sorted(o for o in names if o.startswith(spelling))
    )
    if len(matches) == 1:
        return matches[0]
    _refuse_pasted(spelling)
    close = difflib.get_close_matches(spelling[:50].lower(), names, n=1)
    guesses = [_MEANT[spelling]] if spelling in _MEANT else matches[:3] or close
    fix = f"Did you mean --{' or --'.join(guesses)}?" if guesses else "Check its spelling."
    raise Refused("unknown-option", f"There is no option --{spelling[:50]}.", fix)
