"""Read a simple modulefile as `module load` would, without running any Tcl."""

import posixpath
import re
from dataclasses import dataclass, field

from labkit.exercises import Mistake
from script_requirements import require

_WORD = re.compile(r'"[^"]*"|\{[^{}]*\}|(?:\[[^\[\]]*\]|[^\s"\[\]])+')
_HELP = re.compile(r"(?ms)^[ \t]*proc +ModulesHelp\b(?:[^\n]*\}[ \t]*$|.*?^[ \t]*\})")
_CHANGE_NO_VARIABLE = ("module-whatis", "conflict", "puts")
_LONGEST_VALUE = 4096  # a few lines that each double a value would fill the memory


@dataclass
class Changes:
    """What loading does to the shell."""

    variables: dict[str, str] = field(default_factory=dict)
    in_front: dict[str, list[str]] = field(default_factory=dict)
    at_the_end: dict[str, list[str]] = field(default_factory=dict)


def read_modulefile(text: str, file: str) -> Changes:
    """`file` is where the modulefile is taken to be."""
    require(
        text.startswith("#%Module"),
        "The first line must be `#%Module`, or Environment Modules refuses the file.",
    )
    own, changes = {"ModulesCurrentModulefile": file}, Changes()
    for line in _HELP.sub("", text).replace("\\\n", " ").split("\n"):
        line = re.sub(r"(^|;)\s*#.*|;\s*$", "", line).strip()
        if line and line.split()[0] not in _CHANGE_NO_VARIABLE:
            _follow(line, own, changes)
    return changes


def _follow(line: str, own: dict[str, str], changes: Changes) -> None:
    require(
        line.split()[0] not in ("export", "source") and not re.match(r"(\w+ +)?\w+ *=", line),
        f"`{line}` is bash, but a modulefile is Tcl. Use `setenv NAME VALUE` or "
        "`prepend-path NAME FOLDER`, with no `=`.",
    )
    require(" #" not in line, f"In `{line}`, Tcl sees no comment. Give it a line of its own.")
    require(not _WORD.sub("", line).strip(), f"Check the quotes and the brackets in `{line}`.")
    match _values(line, own):
        case ["set", name, value]:
            own[name] = value
        case ["setenv", name, value]:
            changes.variables[name] = own[f"env({name})"] = value
        case ["unsetenv", name]:
            changes.variables.pop(name, None)
        case ["prepend-path", name, value]:
            changes.in_front[name] = value.split(":") + changes.in_front.get(name, [])
        case ["append-path", name, value]:
            changes.at_the_end[name] = changes.at_the_end.get(name, []) + value.split(":")
        case _:
            raise Mistake(
                f"This check does not understand `{line}`. The task needs only `set`, `setenv` and "
                "`prepend-path`, each with a name and one value."
            )


def _values(command: str, own: dict[str, str]) -> list[str]:
    """The words of a command, with its $variables and [file ...] commands filled in."""

    def fill_in(found: re.Match[str]) -> str:
        if found["command"] is not None:
            return _file_command(found["command"], own)
        name = found["name"] or found["in_braces"]
        require(name in own, f"The modulefile uses `${name}`, but no `set` above it gives that.")
        require(len(own[name]) < _LONGEST_VALUE, f"`${name}` is too long for a folder's name.")
        return own[name]

    part = r"\[(?P<command>[^\[\]]*)\]|\$(?:\{(?P<in_braces>\w+)\}|(?P<name>\w+(?:\(\w+\))?))"
    return [
        word[1:-1] if word.startswith("{") else re.sub(part, fill_in, word.strip('"'))
        for word in _WORD.findall(command)
    ]


def _file_command(command: str, own: dict[str, str]) -> str:
    match _values(command, own):
        case ["file", "dirname", path]:
            return posixpath.dirname(path)
        case ["file", "normalize", path]:
            return posixpath.normpath(path)
        case ["file", "join", first, *others]:
            return posixpath.join(first, *others)
    raise Mistake(f"This check does not understand `[{command}]`. Write a path, as in `$root/lib`.")
