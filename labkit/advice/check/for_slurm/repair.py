"""The repairs that `labkit check --fix` makes: those that can only mean one thing."""

import re

from labkit.model import units
from labkit.schedulers.slurm import sbatch_options
from labkit.text import DASHES, INVISIBLE, SPACES

# Quoted text and comments are the writer's own, and are left as they are.
_KEPT_OR_NOT = re.compile(r"""("[^"]*"|'[^']*'|\#.*)|([^"'#]+)""")
_MEMORY = re.compile(r"(?i)(\s--mem(?:-per-[cg]pu)?(?:=|\s+))([0-9.]+ ?[KMGT]i?B?)(?=\s|$)")


def repaired(text: str) -> str:
    """No line is added or removed, and a command's line keeps all but its ending."""
    if "\0" in text:  # with binary data in it, even a line end may be data
        return text
    old_mac = "\n" not in text
    lines = re.split("\r" if old_mac else r"(?<!\r)\r*\n", text.lstrip("\ufeff"))
    lines[-1] = lines[-1].rstrip("\r")
    for number, line in enumerate(lines):
        if line.startswith("#SBATCH"):
            rest = _KEPT_OR_NOT.sub(lambda part: part[1] or _retyped(part[2]), line[7:])
            lines[number] = f"#SBATCH{rest}"
        elif number == 0 and line.startswith("#!"):
            lines[number] = _plain_spaces(line)
        elif not _plain_spaces(line).strip():
            lines[number] = _plain_spaces(line)  # to sbatch, a pasted space is a command
        elif not line.lstrip().startswith("#"):
            break
    return "\n".join(lines)


def _plain_spaces(text: str) -> str:
    return re.sub(f"[{SPACES}]", " ", re.sub(f"[{INVISIBLE}]", "", text))


def _retyped(text: str) -> str:
    text = re.sub(rf"(?<=\s)[-{DASHES}]{{1,2}}[\w{DASHES}-]+", _option, _plain_spaces(text))
    return _MEMORY.sub(_whole_memory, text)


def _option(found: re.Match[str]) -> str:
    """A word processor turns both - and -- into a dash. The option's name tells which it was."""
    name = re.sub(f"[{DASHES}]", "-", found[0]).lstrip("-")
    if found[0].isascii():
        return found[0]
    if name in sbatch_options.ALL:
        return f"--{name}"
    return (
        f"-{name}"
        if name[:1] in sbatch_options.SHORT and not name[1:].strip("0123456789")
        else found[0]
    )


def _whole_memory(found: re.Match[str]) -> str:
    is_right = re.fullmatch("(?i)[0-9]+[KMGT]B?", found[2])
    return found[1] + (found[2] if is_right else units.memory_meant(found[2]) or found[2])
