"""Simulate a staging script, to see what it leaves behind. Nothing is run.

There are many right ways to clean up, so a check asks what a script does and not how it looks.
Files are only names in a set, and a command that is not known here succeeds and changes nothing.
"""

import copy
import operator
import posixpath
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Literal

from labkit.exercises import Mistake
from staging_grammar import (
    QUOTED,
    SUBSTITUTION,
    Command,
    Definition,
    Group,
    If,
    Steps,
    read_bash,
)

HOME, WORK, SCRATCH = "/home/you", "/home/you/work", "/scratch/you"
PROGRAM, DATA, RESULT = "count_darts.py", "darts.txt", "hits.txt"
MOST_COMMANDS, LONGEST_WORD = 100, 1000

Accident = Literal["none", "program fails", "cancel", "copy back fails"]

_SLURM = {"SCRATCH": SCRATCH, "SLURM_SUBMIT_DIR": WORK, "SLURM_JOB_ID": "12", "PWD": WORK}
_PBS = {"SCRATCHDIR": SCRATCH, "PBS_O_WORKDIR": WORK, "PBS_JOBID": "12.server", "PWD": HOME}
_SIGNALS = {"0": "EXIT", "15": "TERM"}
_COMPARISONS = dict.fromkeys(("=", "==", "-eq"), operator.eq) | dict.fromkeys(
    ("!=", "-ne", "-gt"), operator.ne
)
_EXPANSION = rf"{SUBSTITUTION}|\$\{{(\w+)(?::?([-?])([^}}]*))?\}}|\$(\w+|\?)"


class _Exit(Exception):
    pass


class StagingSimulation:
    """One run of a job whose program reads DATA and writes RESULT in its current folder."""

    def __init__(self, script: str, scheduler: str, accident: Accident) -> None:
        self.accident = accident
        self.variables = {"HOME": HOME, "USER": "you", **(_PBS if scheduler == "pbs" else _SLURM)}
        self.folders = {HOME, WORK, SCRATCH}
        self.files = {f"{WORK}/{PROGRAM}", f"{WORK}/{DATA}"}
        self.started_in: list[str] = []  # the folder of each start of the program
        self.printed: list[str] = []
        self.status = 0
        self._functions: dict[str, Command] = {}
        self._traps: dict[str, str] = {}
        self._stops_on_error = False
        self._commands_left = iter(range(MOST_COMMANDS))
        self._run_to_the_end(read_bash(script))

    @property
    def left_in_scratch(self) -> set[str]:
        return {path for path in self.files | self.folders if path.startswith(f"{SCRATCH}/")}

    def _run_to_the_end(self, steps: Steps, tested: bool = False) -> None:
        with suppress(_Exit):
            self._run(steps, tested)
        status = self.status
        with suppress(_Exit):
            self._run(read_bash(self._traps.pop("EXIT", "")))
            self.status = status

    def _run(self, steps: Steps, tested: bool = False) -> None:
        """`set -e` lets a command fail if the script tests it, with if, !, && or ||."""
        for step in steps:
            if step.before != ("&&" if self.status else "||"):
                self._do(step.command, tested or step.negated or bool(step.after))
                self.status = int(not self.status) if step.negated else self.status

    def _do(self, command: Command, tested: bool) -> None:
        if next(self._commands_left, None) is None:
            raise Mistake(f"The script runs over {MOST_COMMANDS} commands. The task needs a few.")
        match command:
            case If(condition, then, otherwise):
                self._run(condition, tested=True)
                branch = otherwise if self.status else then
                self.status = self.status if branch else 0
                self._run(branch, tested)
                return
            case Group(steps, is_subshell=False):
                self._run(steps, tested)
                return
            case Group(steps):  # it shares the files, but no variable, folder or trap
                inner = copy.copy(self)
                inner.variables, inner._traps = dict(self.variables), {}
                inner._run_to_the_end(steps, tested)
                self.status = inner.status
            case Definition(name, body):
                self._functions[name], self.status = body, 0
            case [name, *_] if name in self._functions:
                self._do(self._functions[name], tested)
            case list(words):
                self.status = self._simple(*(self._expand(word) for word in words))
        if self.status and self._stops_on_error and not tested:
            raise _Exit

    def _expand(self, word: str) -> str:
        def piece(found: re.Match[str]) -> str:
            if found[0][0] == '"':
                inside = re.sub(_EXPANSION, self._value, found[0][1:-1])
                return inside.replace('\\"', '"')
            return found[0][1:-1] if found[0][0] == "'" else self._value(found)

        return re.sub(f"{QUOTED}|{_EXPANSION}", piece, re.sub("^~", HOME, word))[:LONGEST_WORD]

    def _value(self, found: re.Match[str]) -> str:
        if found[0].startswith("$("):
            return self._output_of(found[0][2:-1].split())
        value = {**self.variables, "?": str(self.status)}.get(found[1] or found[4], "")
        if not value and found[2] == "?":
            self.status = 1
            raise _Exit
        return value or found[3] or ""

    def _output_of(self, words: list[str]) -> str:
        if words[:1] != ["mktemp"]:
            return self.variables["PWD"] if words == ["pwd"] else "something"
        place = next((self._expand(word) for word in words[1:] if word[0] != "-"), "/tmp/tmp")
        self.folders.add(folder := self._path(f"{place}/tmp" if "-p" in words else place))
        return folder

    def _simple(self, name: str, *words: str) -> int:
        words = tuple(re.sub(r"\n[0-9&]?>+&?\n?.*", "", "\n".join(["", *words])).split("\n")[1:])
        flags = "".join(word for word in words if word.startswith("-"))
        names = [word for word in words if not word.startswith("-")]
        if name in ("export", "local", "readonly") or re.match(r"\w+=", name):
            pairs = (word.partition("=") for word in (name, *words) if re.match(r"\w+=", word))
            self.variables.update({variable: value for variable, _, value in pairs})
        elif name == "set" and (switch := re.search(r"([-+])(\w*e|o errexit)", " ".join(words))):
            self._stops_on_error = switch[1] == "-"
        elif name == "exit":
            given = re.fullmatch("[0-9]{1,3}", "".join(names))
            self.status = int(given[0]) if given else self.status
            raise _Exit
        elif name == "trap":
            self._trap(*(word for word in words if word != "--"))
        elif name in ("echo", "printf"):
            self.printed.append(" ".join(words))
        elif name in ("[", "[[", "test"):
            return int(not self._test([word for word in words if word not in ("]", "]]")]))
        elif PROGRAM in map(posixpath.basename, names) and re.search(r"(python3?|srun)$", name):
            return self._compute(names)
        elif name == "false":
            return 1
        else:
            return self._on_files(name, flags, names)
        return 0

    def _trap(self, action: str = "", *signals: str) -> None:
        if not signals:  # `trap EXIT` is another way to write `trap - EXIT`
            action, signals = "-", (action,)
        for signal in (each.upper().removeprefix("SIG") for each in signals):
            self._traps[_SIGNALS.get(signal, signal)] = "" if action == "-" else action or ":"

    def _test(self, words: list[str]) -> bool:
        match words:
            case ["!", *rest] if len(rest) < 4:
                return not self._test(rest)
            case ["-d" | "-e" | "-f" | "-s", name]:
                return self._path(name) in self.files | self.folders
            case ["-z", text]:
                return not text
            case [left, sign, right] if sign in _COMPARISONS:
                return bool(_COMPARISONS[sign](left, right))
        return bool(words and words[-1])

    def _compute(self, words: list[str]) -> int:
        self.started_in.append(self.variables["PWD"])
        program = next(word for word in words if posixpath.basename(word) == PROGRAM)
        if self.accident == "cancel":
            self.status = 143
            if not self._traps.get("TERM"):
                raise _Exit
            self._run(read_bash(self._traps.pop("TERM")))
            return 143
        if self.accident == "program fails" or {self._path(program), self._path(DATA)} - self.files:
            return 1
        self.files.add(self._path(RESULT))
        return 0

    def _on_files(self, name: str, flags: str, names: list[str]) -> int:
        if name == "cd":
            folder = self._path(names[0] if names else HOME)
            if folder not in self.folders:
                return 1
            self.variables["PWD"] = folder
        elif name == "mkdir":
            self.folders.update(map(self._path, names))
        elif name in ("cp", "mv", "rsync"):
            return self._copy(names, moves=name == "mv")
        elif name == "clean_scratch" and "SCRATCHDIR" in self.variables:
            self._remove(f"{SCRATCH}/*", recursive=True)
        elif name == "rm":
            for pattern in filter(None, names):
                self._remove(self._path(pattern), recursive=bool(re.search("(?i)-[fv]*r", flags)))
        return 0

    def _copy(self, names: list[str], moves: bool) -> int:
        if len(names) < 2 or not all(names):  # as after a variable that is not set
            return 1
        target = self._path(names[-1])
        is_folder = target in self.folders
        if not is_folder and (len(names) != 2 or posixpath.dirname(target) not in self.folders):
            return 1
        if self.accident == "copy back fails" and target.startswith(HOME):
            return 1
        patterns = [re.sub(r"(^|/)\.$", r"\1*", name) for name in names[:-1]]
        found = [[f for f in self.files if fnmatchcase(f, self._path(each))] for each in patterns]
        sources = [file for files in found for file in files]
        copies = {f: f"{target}/{posixpath.basename(f)}" if is_folder else target for f in sources}
        self.files.difference_update(copies if moves else [])
        self.files.update(copies.values())
        return int(not all(found) or any(old == new for old, new in copies.items()))

    def _remove(self, pattern: str, recursive: bool) -> None:
        for paths in (self.files, self.folders) if recursive else (self.files,):
            patterns = (pattern, f"{pattern}/*") if recursive else (pattern,)
            paths -= {path for path in paths if any(fnmatchcase(path, each) for each in patterns)}

    def _path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.variables["PWD"], name))
