"""The practice cluster's `module` command, which is Environment Modules, and its modulefiles."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from labkit.practice import programs
from labkit.practice.state import State

# Each module's program, and the variable in which CMake looks for it.
_TOOLS = {"gcc": ("gcc", "CC"), "cmake": ("cmake", None), "cuda": ("nvcc", "CUDACXX")}
_OFF_THE_PATH = ("/usr/local/cuda/bin",)


def function_body(state: State) -> str:
    """`module` must change the shell that calls it, which only a function can do."""
    return f'() {{ eval "$({shlex.quote(str(state.link / "bin/modulecmd"))} bash "$@")"; }}'


def write_modulefiles(folder: Path) -> None:
    """One for the course's Python, and one for each tool that this machine really has."""
    shutil.rmtree(folder, ignore_errors=True)
    python = f"python/{sys.version_info.major}.{sys.version_info.minor}"
    bin_folder = _in_tcl(Path(sys.executable).parent)
    _write(folder / python, "The course's Python", [f"prepend-path PATH {bin_folder}"])
    for name, (command, variable) in _TOOLS.items():
        program = programs.installed(command, *_OFF_THE_PATH)
        if program and (version := _version(program)):
            # Appended, because /usr/bin at the front would hide the course's Python.
            lines = [f"append-path PATH {_in_tcl(program.parent)}"]
            lines += [f"setenv {variable} {_in_tcl(program)}"] if variable else []
            _write(folder / name / version, f"This computer's {command}", lines)


def _version(program: Path) -> str | None:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace")
    # gcc's own version comes after its packager's, which is in brackets.
    found = re.search(r"\d+\.\d+(\.\d+)?", re.sub(r"\(.*\)", "", said.stdout))
    return found and found[0]


def _in_tcl(path: Path) -> str:
    return '"' + re.sub(r'([\\$"\[\]{}])', r"\\\1", os.fspath(path)) + '"'


def _write(file: Path, what: str, lines: list[str]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    text = "\n".join(["#%Module", f'module-whatis "{what}"', *lines, ""])
    file.write_text(text, encoding="utf-8")
