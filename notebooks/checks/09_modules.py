"""The exercises of lesson 09."""

import posixpath
import re
from random import Random
from typing import Any

from lab_checks import check_venv_lab
from labkit.bash import Command, read_shell
from labkit.exercises import Exercise, Mistake, StudentFunction
from modulefile_reader import read_modulefile
from script_requirements import (
    launcher_of,
    read_script,
    require,
    require_minutes,
    require_one_task,
    words_of,
)
from value_requirements import match_up

NOT_FOUND = "command not found"


def check_which(answer: StudentFunction, inputs: Random) -> None:
    # The right file is neither the first nor the last by its name, its length or its place.
    for name, versions in (
        ("gcc", ("10", "12.1", "9", "11.4.0", "13")),
        ("python", ("3.9", "3.11", "3.12", "3.10", "3.8")),
        (f"tool{inputs.randrange(1000)}", ("1", "3", "2", "4", "5")),
    ):
        empty, first, second, last, unloaded = (f"/apps/{name}/{v}/bin" for v in versions)
        path = f"{empty}:{first}:{second}:{last}"
        near_misses = (f"{name}-config", f"old/{name}", f"my-{name}")
        others = [*(f"{empty}/{file}" for file in near_misses), f"{unloaded}/{name}"]
        others += [f"/bin/{name}", f"{empty}64/{name}", f"/old{empty}/{name}"]
        files = [*others, *(f"{folder}/{name}" for folder in (second, first, last))]
        answer.expect(
            answer(name, path, files, shown_as=f"{name!r}, {path!r}, {files}"),
            f"{first}/{name}",
            (f"{last}/{name}", "That is the last match. The shell stops at the first."),
            (f"{second}/{name}", "The order of `path` decides, not the order of `files`."),
            (f"{unloaded}/{name}", "That file's folder is not in `path`."),
            (first, "That is the folder. Return the whole file: the folder, `/` and the name."),
            (f"{empty}/{name}", "There is no such file. Look whether it is in `files`."),
            (NOT_FOUND, "Split `path` at each `:`, and give up only after the last folder."),
            advice="A file must be exactly a folder of `path`, then `/`, then the name.",
        )
        answer.expect(answer(name, path, others), NOT_FOUND, advice="No folder of `path` has it.")
        answer.expect(answer("absent", path, files), NOT_FOUND, advice="No file has that name.")
        answer.expect(answer(name, f"{unloaded}:{path}", files), f"{unloaded}/{name}")
        answer.expect(answer(name, f"{empty}:{last}", files), f"{last}/{name}")
        answer.expect(answer(name, "/bin", [f"/bin/{name}"]), f"/bin/{name}")


def _arguments(command: Command) -> list[str]:
    return words_of(" ".join(command.arguments))


def _place_of_module(commands: list[Command], module: str, needed_by: str) -> int:
    """Where `module` is loaded, if it is still loaded after all of these commands."""
    name, place, without_version = module.partition("/")[0], None, False
    for number, command in enumerate(commands):
        words = _arguments(command) if command.program in ("module", "ml") else []
        action, *modules = [word for word in words if not word.startswith("-")] or [""]
        if command.program == "ml" and action.partition("/")[0] == name:  # short for `module load`
            action, modules = "load", [action, *modules]
        if action in ("load", "add"):
            place = number if module in modules and place is None else place
            without_version |= name in modules
        elif action == "purge" or (action in ("unload", "rm") and {name, module} & set(modules)):
            place = None
    if place is None:
        require(not without_version, f"Name the version, `{module}`. The default one may change.")
        raise Mistake(f"The module `{module}` must be loaded before {needed_by}, and stay loaded.")
    return place


CONDA_SCRIPT = """\
#!/bin/bash
#SBATCH --time=00:30:00
#SBATCH --mem=4G
conda activate vision
python train.py
"""
_CONDA_SET_UP = re.compile(
    r"""(?m)^[^#\n]*?(?:^|[;&])[ \t]*(?:
        eval[ ]+"?(?:\$\(|`)[ ]*conda[ ]+shell\.(?:bash|posix)[ ]+hook[ ]*[)`]
      | (?:source|\.)[ ]+(?:<\(conda[ ]+shell\.bash[ ]+hook\)|[^#\n;]*/etc/profile\.d/conda\.sh)
    )""",
    re.VERBOSE,
)


def check_conda_script(text: str, _: Random) -> None:
    script = read_script(text)
    require_minutes(script.request, 30)
    launcher_of(script, "python train.py")
    commands = read_shell(text).commands
    runs = (n for n, c in enumerate(commands) if "train.py" in c.text and not c.only_prints)
    commands = commands[: next(runs, 0)]
    conda = [(n, _arguments(c)) for n, c in enumerate(commands) if c.program == "conda"]
    require(
        all(words[:1] != ["init"] for _, words in conda),
        "`conda init` edits your `~/.bashrc`, which the job does not read. Use the `eval` line.",
    )
    activations = [(n, words[1:]) for n, words in conda if words[:1] == ["activate"]]
    require(
        activations and activations[-1][1] == ["vision"],
        "Keep `conda activate vision`, before the line that runs `train.py`.",
    )
    loaded = commands[_place_of_module(commands, "miniforge/24.7", "conda is used")].line
    set_up = [text.count("\n", 0, found.end()) + 1 for found in _CONDA_SET_UP.finditer(text)]
    require(
        set_up,
        "The job's shell is not set up for `conda activate`. It needs "
        '`eval "$(conda shell.bash hook)"`.',
    )
    require(
        any(loaded <= line <= commands[activations[-1][0]].line for line in set_up),
        "The order matters: load the module, then set conda up, then activate.",
    )


def _threads(commands: list[Command]) -> str | None:
    """The value of OMP_NUM_THREADS that the last of these commands gets."""
    value, exported = None, False
    for command in commands:
        for word in [] if command.only_prints else words_of(command.text):
            name, equals, given = word.partition("=")
            if name == "OMP_NUM_THREADS":
                value = given if equals else value
                exported |= command.program == "export" or command is commands[-1]
    require(
        exported or value is None,
        "Write `export` before `OMP_NUM_THREADS`, or the program does not get the variable.",
    )
    return value


def check_openmp_script(text: str, _: Random) -> None:
    request = read_script(text).request
    require_one_task(request)
    require(request.cpus_per_task == 4, "Four threads need four CPUs: `--cpus-per-task=4`.")
    require_minutes(request, 10)
    commands = read_shell(text).commands
    runs = [
        number
        for number, command in enumerate(commands)
        if command.program in ("pi_openmp", "srun") and "pi_openmp" in command.text
    ]
    require(runs, "The script never runs the program. It needs `./pi_openmp 1000000000 1`.")
    commands = commands[: runs[0] + 1]
    words = words_of(commands[-1].text)
    require("pi_openmp" not in words, "The current folder is not in `PATH`. Write `./pi_openmp`.")
    require(
        re.search(r"/pi_openmp 1000000000 1( |$)", " ".join(words)),
        "The program needs its arguments: `./pi_openmp 1000000000 1`.",
    )
    _place_of_module(commands, "gcc/13.2.0", "the program runs")
    require(
        re.fullmatch(
            r"4|\$SLURM_CPUS_PER_TASK|\$\{SLURM_CPUS_PER_TASK(:?-\d+)?\}", _threads(commands) or ""
        ),
        "Before the program runs, set `OMP_NUM_THREADS` to the job's CPUs, "
        "`$SLURM_CPUS_PER_TASK`, with no spaces around the `=`.",
    )


MODULEFILE = """\
set here [file dirname $ModulesCurrentModulefile]
set root [file normalize $here/../../my-env]
"""


def check_modulefile(text: str, inputs: Random) -> None:
    work = f"/home/student{inputs.randrange(1000)}/course"
    changes = read_modulefile(text, f"{work}/my-modules/dartboard/1.0")
    venv, in_front = f"{work}/my-env", changes.in_front.get("PATH")
    require(
        "PATH" not in changes.variables,
        "`setenv PATH` throws away all the other folders. Use `prepend-path`.",
    )
    require(
        in_front or "PATH" not in changes.at_the_end,
        "`append-path` puts the folder last, so another `python` is found first.",
    )
    if not in_front:
        raise Mistake("Put the venv's `bin` folder in `PATH`, with `prepend-path`.")
    require(
        posixpath.normpath(in_front[0]) == f"{venv}/bin",
        f"If your work folder were `{work}`, `PATH` would start with `{in_front[0]}`. It needs the "
        f"folder that holds the programs, `{venv}/bin`. Build that from `$root`.",
    )
    require(
        "VIRTUAL_ENV" in changes.variables,
        "Set `VIRTUAL_ENV` with `setenv`. A variable from `set` never leaves the modulefile.",
    )
    require(
        posixpath.normpath(changes.variables["VIRTUAL_ENV"]) == venv,
        "`VIRTUAL_ENV` must be the venv's own folder, which is `$root`.",
    )


CURES = {
    "X11 forwarding not available": (
        "ask the administrator",
        "It came although we gave both flags. Who can change `PrologFlags`?",
    ),
    "No module named 'dartboard'": ("activate", "This is Python's message, about `import`."),
    "libcudnn.so.9: cannot open shared object file": (
        "module load",
        "The site has this library, but its folder is not in `LD_LIBRARY_PATH` yet.",
    ),
    "No DISPLAY variable set": (
        "ssh -X",
        "The stage from the laptop to the login node is missing.",
    ),
    "Unable to locate a modulefile for 'pi/1.0'": (
        "module use",
        "The file is in a folder of your own, which is not in `MODULEPATH` yet.",
    ),
}


def check_cures(answer: Any, _: Random) -> None:
    match_up(answer, CURES, sorted(cure for cure, _ in CURES.values()))


EXERCISES = (
    Exercise(
        id="09.1",
        name="which",
        kind="function",
        points=2,
        check=check_which,
        hint='`path.split(":")` gives the folders in order. Is `folder + "/" + name` in `files`?',
    ),
    Exercise(
        id="09.2",
        name="conda_script",
        kind="script",
        points=2,
        check=check_conda_script,
        hint="Two lines are missing. One makes the command `conda` exist, and the next prepares "
        "the shell for `conda activate`.",
        starter=CONDA_SCRIPT,
    ),
    Exercise(
        id="09.3",
        name="openmp_script",
        kind="script",
        points=3,
        check=check_openmp_script,
        hint="Threads are CPUs of one task. After the directives come three lines: the module, "
        "the number of threads, and the program. The job called `pi-plain` has them all.",
    ),
    Exercise(
        id="09.4",
        name="modulefile",
        kind="script",
        points=3,
        check=check_modulefile,
        hint="Compare it with `my-modules/pi/1.0`: look at its first line and at its last two.",
        starter=MODULEFILE,
    ),
    Exercise(
        id="09.5",
        name="cures",
        kind="literal",
        points=2,
        check=check_cures,
        hint="Each cure is used once. Ask who is speaking: Slurm, Python, Linux or `module`?",
    ),
    Exercise(
        id="09.6",
        name="worked_yesterday",
        kind="prose",
        points=2,
        hint="What does a job get from the shell that submits it? How long does a module last?",
    ),
    Exercise(
        id="09.7",
        name="lab_script",
        kind="lab",
        points=5,
        check=check_venv_lab,
        hint="Section 2 makes `my-env` in two commands. Activate your venv in the script itself.",
    ),
)
