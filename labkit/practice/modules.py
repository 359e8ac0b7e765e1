"""The practice cluster's `module` command, which is Environment Modules, and its modulefiles.

The computer may have a `module` of its own, such as Lmod, which jobs would inherit. The template
`modules.sh` replaces it, and the functions here make each kind of shell read that file.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from labkit.practice import programs
from labkit.practice.state import State, practice_folder

# Each module's program, and the variable in which CMake looks for it.
_TOOLS = {"gcc": ("gcc", "CC"), "cmake": ("cmake", None), "cuda": ("nvcc", "CUDACXX")}
_OFF_THE_PATH = ("/usr/local/cuda/bin",)


def init_file() -> Path:
    """Return the path of the file that defines `module` in a shell that reads it."""
    return practice_folder() / "etc" / "modules.sh"


def bash_env() -> str:
    """Return the value of BASH_ENV that makes every bash script read `init_file` first."""
    file = init_file().with_name("labkit-bash-env")
    return re.sub(r'([\\$`"])', r"\\\1", str(file))  # bash expands the value before using it


def exported_functions() -> dict[str, str]:
    """Return the environment variables through which any new bash gets `module` and `ml`."""
    if not programs.has_modules():
        return {}
    define = f"unset -f module; . {shlex.quote(str(init_file()))}"
    return {
        "BASH_FUNC_module%%": f'() {{ {define}; module "$@"; }}',
        "BASH_FUNC_ml%%": '() { module ml "$@"; }',
    }


def job_variables(state: State) -> dict[str, str]:
    """Return the environment variables that give every task of a job the cluster's `module`.

    A script that begins `#!/bin/bash -l` reads Lmod's profile, and then BASH_ENV. That profile
    replaces BASH_ENV, unless MODULEPATH_ROOT is set.
    """
    return exported_functions() | {
        "BASH_ENV": bash_env(),
        "MODULEPATH_ROOT": str(state.link / "modulefiles"),
    }


def terminal_command(shell: str) -> list[str]:
    """Return the command that starts `shell` in a terminal. A bash gets the cluster's `module`."""
    start_up = init_file().with_name("bashrc")
    if Path(shell).name == "bash" and start_up.exists():
        return [shell, "--rcfile", str(start_up)]
    return [shell]


def write_modulefiles(folder: Path) -> None:
    """Write a modulefile for the course's Python, and one for each tool that is installed."""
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
    """Return the version that a program reports, or None if it reports none."""
    said = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace")
    # gcc's own version comes after its packager's, which is in brackets.
    found = re.search(r"\d+\.\d+(\.\d+)?", re.sub(r"\(.*\)", "", said.stdout))
    return found and found[0]


def _in_tcl(path: Path) -> str:
    """Quote a path for Tcl, the language of modulefiles."""
    return '"' + re.sub(r'([\\$"\[\]{}])', r"\\\1", os.fspath(path)) + '"'


def _write(file: Path, what: str, lines: list[str]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    text = "\n".join(["#%Module", f'module-whatis "{what}"', *lines, ""])
    file.write_text(text, encoding="utf-8")
