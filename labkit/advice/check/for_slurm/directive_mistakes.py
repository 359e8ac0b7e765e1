"""Find the directives that sbatch accepts, but that will not do what their writer meant."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from labkit.advice.check.findings import Finding, note, warning
from labkit.advice.check.for_slurm.slurm_grant import WORDING, wants_gpu
from labkit.advice.check.short_times import minutes_and_seconds
from labkit.model.script import Script
from labkit.schedulers.slurm import sbatch_values
from labkit.schedulers.slurm.sbatch_options import ALL, SHORT
from labkit.text import DASHES, INVISIBLE, QUOTES, SPACES, counted, quoted

_PATHS = ("output", "error", "input", "chdir")
_FREE_TEXT = ("wrap", "comment", "extra", "constraint")


def directive_mistakes(script: Script, lines: list[str]) -> Iterator[Finding]:
    """Find odd values, lost logs and mail, wasteful sizes, and options that are set twice."""
    for rule in (_odd_values, _logs, _mail, _sizes, _never_runs, _habits):
        yield from rule(script)
    yield from _repeats(script, lines)
    yield from _mangled(script, lines)


def ignored_directive(script: Script, number: int, line: str) -> Finding:
    """The warning for a line that looks like a directive, but that sbatch does not read."""
    if line.startswith("#SBATCH"):
        why, fix = "it comes after the first command", "Move it up, to just below the first line."
    else:
        why = "it does not begin with exactly #SBATCH"
        fix = "Start the line with #SBATCH. To switch it off on purpose, write ##SBATCH."
    # `# SBATCH --time=9` beside a real --time is a choice that was switched off.
    option = re.match(r"# +SBATCH +(-\w|--[\w-]+)", line)
    name = option and SHORT.get(option[1][1:], option[1][2:])
    kind = note if name in script.options else warning
    return kind(number, "ignored-directive", f"sbatch ignores line {number}: {why}.", fix)


def no_time_limit(script: Script, ignored: list[str]) -> Iterator[Finding]:
    """Note that there is no time limit, unless an ignored line that has been reported gives one."""
    if "time" not in script.options and not any(re.search(r"-time\b|(^| )-t", i) for i in ignored):
        message = "There is no --time, so the site's default applies."
        yield note(1, "no-time-limit", message, "Add one. A short limit often starts sooner.")


def _odd_values(script: Script) -> Iterator[Finding]:
    for option in (option for option in script.directives if option.name not in _FREE_TEXT):
        where = f"--{option.name}"
        home = r"|^~" if option.name in _PATHS else ""
        if found := re.search(rf"\$[({{]?\w{{1,50}}[)}}]?|`{home}", option.value):
            message = f"sbatch expands nothing, so {where} keeps {quoted(found[0])} as it stands."
            fix = "Write the value out. In a log's name, %j is the job's id and %u your user name."
            yield warning(option.line, "unexpanded-variable", message, fix)
        elif re.match(r"=|--\w", option.value):
            message = f"{where} takes {quoted(option.value)} as its value."
            fix = f"Write {where}=VALUE, with no spaces."
            yield warning(option.line, "missing-value", message, fix)
        elif re.search(f"^[{DASHES}{QUOTES}]|[{SPACES}{INVISIBLE}]", option.value):
            message = f"A pasted character becomes part of {where}: {quoted(option.value)}."
            yield warning(option.line, "pasted-character", message, "Type it again by hand.")


def log_folders(script: Script) -> dict[str, int]:
    """The folders that must exist before the job starts, each with the line that names it."""
    folders = {}
    for name in ("error", "output"):
        folder = PurePosixPath(script.options.get(name, "")).parent
        if folder.name:
            path = str(script.options.get("chdir", "") / folder)
            folders[path] = script.line_of(name)
    return {
        path: line for path, line in folders.items() if not re.search(r"[%$~`<{\[@]|/path/to", path)
    }


def _logs(script: Script) -> Iterator[Finding]:
    shared = sbatch_values.array_size(script.request.array or "") > 1
    for name in ("output", "error"):
        file = script.options.get(name, "/dev/null")
        if file.endswith("/"):
            message = f"--{name} names a folder, so the job fails before it can print anything."
            yield warning(script.line_of(name), "log-is-a-folder", message, "Add %j.out after it.")
        elif not script.request.array and re.search("%[0-9]*a", file):
            message = "This job is no array, so %a becomes 4294967294."
            fix = "Use %j, the job's id, or add #SBATCH --array."
            yield note(script.line_of(name), "array-pattern-without-array", message, fix)
        elif shared and file != "/dev/null" and not re.search("%[0-9]*[ajJ]", file):
            appends = script.options.get("open-mode", "").startswith("a")
            message = f"Every task of the array writes to the one file {quoted(file)}."
            fix = "Put %A_%a in its name: the array's id, and the task's index."
            yield (note if appends else warning)(
                script.line_of(name), "array-shares-output", message, fix
            )


def _mail(script: Script) -> Iterator[Finding]:
    kinds = script.options.get("mail-type")
    if kinds is None and "mail-user" in script.options:
        message = "No mail is sent, because nothing says when."
        fix = "Add #SBATCH --mail-type=END,FAIL."
        yield warning(script.line_of("mail-user"), "mail-type-missing", message, fix)
    for kind in filter(None, (kinds or "").split(",")):
        if not re.fullmatch(sbatch_values.MAIL_TYPES, kind, re.IGNORECASE):
            message = f"sbatch drops the mail type {quoted(kind)}, which it does not know."
            fix = "Choose from BEGIN, END, FAIL and ALL."
            yield warning(script.line_of("mail-type"), "mail-type-unknown", message, fix)


def _sizes(script: Script) -> Iterator[Finding]:
    request = script.request
    if request.nodes and request.tasks and request.tasks < request.nodes:
        tasks = counted(request.tasks, "task")
        message = f"{tasks} cannot use {request.nodes} nodes: a task stays on one node."
        fix = f"Write --nodes={request.tasks}, or ask for more tasks."
        yield warning(script.line_of("nodes"), "idle-nodes", message, fix)
    for name in sbatch_values.MEMORY_OPTIONS:
        if re.fullmatch("[1-9]|[12][0-9]|3[0-2]", size := script.options.get(name, "")):
            message = f"With no unit, {size} means {size} MiB. Python needs more just to start."
            yield warning(script.line_of(name), "memory-without-unit", message, f"Write {size}G.")
    for name in sorted(script.options.keys() & {"cpus-per-gpu", "mem-per-gpu"}):
        if not wants_gpu(script):
            message = f"--{name} counts for each GPU, and the job asks for none."
            yield warning(script.line_of(name), "no-gpu-requested", message, WORDING.ask_for_gpu)
    if "=" in script.options.get("gres", ""):
        message = "Older Slurms refuse = inside --gres."
        yield warning(script.line_of("gres"), "gres-equals", message, "Write it as in gpu:1.")


def _never_runs(script: Script) -> Iterator[Finding]:
    for name in sorted(script.options.keys() & {"test-only", "help", "usage", "version"}):
        message = f"With --{name}, sbatch prints an answer and submits nothing."
        yield warning(script.line_of(name), "never-submitted", message, "Remove it.")


def _habits(script: Script) -> Iterator[Finding]:
    if script.request.time_seconds:
        yield from minutes_and_seconds(
            script.line_of("time"), script.options["time"], is_rounded=True
        )
    if script.request.memory_bytes == 0:
        message = "--mem=0 asks for all of a node's memory."
        yield note(script.line_of("mem"), "whole-node-memory", message, "Ask for what you need.")


def _repeats(script: Script, lines: list[str]) -> Iterator[Finding]:
    last = {option.name: option for option in script.directives}
    for option in script.directives:
        winner = last[option.name]
        if winner.value != option.value and option.name == "mail-type":
            kinds = dict.fromkeys(o.value[:50] for o in script.directives if o.name == option.name)
            message = f"Line {winner.line} sets --mail-type too. Slurm joins such lines only "
            message += "before 25.05, and after that drops this one."
            yield note(option.line, "set-twice", message, f"Write --mail-type={','.join(kinds)}.")
        elif winner.value != option.value:
            # People expect the last #SBATCH line to win, so that is only a note. They do not
            # expect a #PBS or #BSUB line to win, so that is a warning.
            unexpected = lines[winner.line - 1].startswith(("#PBS", "#BSUB"))
            message = f"Line {winner.line} sets --{option.name} too, and sbatch takes that one."
            yield (warning if unexpected else note)(option.line, "set-twice", message, "Keep one.")


def _mangled(script: Script, lines: list[str]) -> Iterator[Finding]:
    for number in sorted({option.line for option in script.directives}):
        if re.match(r"""#SBATCH[^#'"]*#SBATCH +-""", lines[number - 1]):
            message = "The second #SBATCH on this line starts a comment, so sbatch ignores it."
            yield warning(number, "ignored-directive", message, "Give it a line of its own.")
        elif name := lacks_a_dash(lines[number - 1]):
            message = f"With one dash, sbatch reads -{name} as -{name[0]} with a value."
            yield warning(number, "stray-word", message, f"Write --{name}, with two dashes.")
    grid_engine = (n for n, line in enumerate(lines, start=1) if re.match(r"#\$ +-\w", line))
    if not script.directives and (number := next(grid_engine, 0)):
        message = "Lines that start with #$ are for Grid Engine, and sbatch ignores them."
        yield warning(number, "ignored-directive", message, "Write them with #SBATCH.")


def lacks_a_dash(line: str) -> str | None:
    """The long option that a directive writes with one dash, as in -mem=4G."""
    found = re.match(r"#SBATCH\s+-([a-z][a-z-]{2,30})(?:[=\s]|$)", line)
    return found[1] if found and found[1] in ALL else None
