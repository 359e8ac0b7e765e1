"""The exercises of lesson 09."""

import posixpath
import re
from random import Random
from typing import Any

from lab_checks import check_venv_lab
from labkit.exercises import Exercise, StudentFunction
from labkit.exercises.shell import ScriptRun, run_script
from labkit.model import units
from real_tcl import environment_after
from script_requirements import (
    read_job,
    require,
    require_memory,
    require_minutes,
    require_one_task,
    require_ran,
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


# The site's modules, each with its conda environments. The later version is the default.
MODULES = {
    **dict.fromkeys(["gcc/13.2.0", "gcc/14.2.0", "cmake/3.30"], ()),
    **dict.fromkeys(["miniforge/24.7", "miniforge/25.3"], ("vision",)),
}

CONDA_SCRIPT = """\
#!/bin/bash
#SBATCH --time=00:30:00
#SBATCH --mem=4G
conda activate vision
python train.py
"""


def check_conda_script(text: str, _: Random) -> None:
    job = read_job(text)
    require_minutes(job, 30)
    require_memory(job, 4 * units.GIB)
    run = run_script(text, ["train.py"], modules=MODULES)
    if not any("/envs/vision/" in start.python for start in run.starts):
        require(
            "conda: command not found" not in run.errors,
            "Your script stopped at `conda: command not found`. The module `miniforge/24.7` must "
            f"be loaded before conda is used, and stay loaded.{_module_error(run)}",
        )
        require(
            "Run 'conda init'" not in run.errors,
            "`conda activate` failed, because the job's shell was not set up for it. conda asks "
            "for `conda init`, but that edits `~/.bashrc`, which a job does not read. Write "
            '`eval "$(conda shell.bash hook)"` before it.',
        )
    [start] = require_ran(run, "python train.py")
    require(
        "/envs/vision/" in start.python,
        f"`train.py` ran in `{start.python}`, which is not the Python of `vision`. It needs "
        f"`conda activate vision` just before it.{run.last_errors()}",
    )
    require(
        "miniforge/24.7" in start.python,
        "The job got `miniforge/25.3`, the site's default. Name the version, `miniforge/24.7`.",
    )


def _module_error(run: ScriptRun) -> str:
    found = re.search(r"(?m)^module: .*", run.errors)
    return f" It also printed `{found[0][:100].replace('`', '')}`." if found else ""


def check_openmp_script(text: str, _: Random) -> None:
    job = read_job(text)
    require_one_task(job, cpus=4)
    require_minutes(job, 10, or_fewer=True)
    run = run_script(text, ["pi_openmp"], modules=MODULES)
    require(
        run.starts or "pi_openmp: command not found" not in run.errors,
        "bash did not find `pi_openmp`: the current folder is not in `PATH`. Write `./pi_openmp`.",
    )
    [start] = require_ran(run, "./pi_openmp 1000000000 1")
    loaded = start.environment.get("LOADEDMODULES", "").split(":")
    require(
        "gcc/14.2.0" not in loaded,
        "The program ran with `gcc/14.2.0`, the site's default. Name the version, `gcc/13.2.0`.",
    )
    require(
        "gcc/13.2.0" in loaded,
        f"The module `gcc/13.2.0` was not loaded when the program started.{run.last_errors()}",
    )
    threads = start.environment.get("OMP_NUM_THREADS")
    require(
        threads is not None,
        "The program did not get `OMP_NUM_THREADS`. Set it before the program starts, with "
        f"`export`, and with no spaces around the `=`.{run.last_errors()}",
    )
    require(
        threads == "4",
        f"The program got `OMP_NUM_THREADS={threads}`. Set it to the job's CPUs, "
        "`$SLURM_CPUS_PER_TASK`.",
    )


MODULEFILE = """\
set here [file dirname $ModulesCurrentModulefile]
set root [file normalize $here/../../my-env]
"""


def check_modulefile(text: str, _: Random) -> None:
    require(
        text.startswith("#%Module"),
        "`module` refuses a file whose first line does not begin with `#%Module`.",
    )
    for work in ("/home/ada/course", "/scratch/lessons"):  # no path written by hand fits both
        venv = f"{work}/my-env"
        found = environment_after(text, f"{work}/my-modules/dartboard/1.0", f"{venv}/bin/python")
        require(
            "PATH_WAS_REPLACED" not in found,
            "With `setenv PATH`, unloading the module throws away all the folders. Use "
            "`prepend-path`.",
        )
        path = [posixpath.normpath(folder) for folder in found.get("PATH", "").split(":")]
        require(
            path[0] == f"{venv}/bin" or f"{venv}/bin" not in path,
            "The venv's `bin` is not first in `PATH`, so another `python` may be found before it. "
            "`prepend-path` puts a folder first, and `append-path` puts it last.",
        )
        require(
            path[0] == f"{venv}/bin",
            f"If your work folder were `{work}`, `PATH` would start with `{path[0]}`. It needs the "
            f"folder that holds the programs, `{venv}/bin`. Use `prepend-path` and `$root`.",
        )
        require(
            "VIRTUAL_ENV" in found,
            "Set `VIRTUAL_ENV` with `setenv`. A variable from `set` never leaves the modulefile.",
        )
        require(
            posixpath.normpath(found["VIRTUAL_ENV"]) == venv,
            f"`VIRTUAL_ENV` would be `{found['VIRTUAL_ENV']}`. It must be the venv's own folder, "
            "which is `$root`.",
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
