"""Stand-ins for `module` and `conda`.

Like the real ones, they are shell functions that evaluate what a program prints, because no
program can change the environment of the shell that started it.
"""

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from labkit.exercises.shell.box import Box
from labkit.exercises.shell.scene import Failure, Scene, say, with_variables
from labkit.exercises.shell.supervisor import Call, Reply

_LOAD, _UNLOAD = ("load", "add", "try-load"), ("unload", "rm", "del", "remove")
_PURGE, _SWAP = ("purge", "reset", "restore"), ("swap", "switch")
_NO_CHANGE = "list li avail av spider show display help whatis use unuse is-loaded is-avail save"
_CONDA_FUNCTION = """\
export CONDA_EXE={conda}
conda() {{
    case "${{1-}}" in
        activate|deactivate) local code; code=$({conda} shell.posix "$@") && eval "$code";;
        *) {conda} "$@";;
    esac
}}
"""


def install_modules(box: Box, modules: Mapping[str, Sequence[str]]) -> None:
    """Make each module's folder. One with conda environments gets conda, and a Python in each."""
    for name, environments in modules.items():
        if not environments:
            continue
        base = f"/apps/{name}"
        box.add_stand_in(f"{base}/bin/conda")
        for folder in (base, *(f"{base}/envs/{each}" for each in environments)):
            box.add_stand_in(f"{folder}/bin/python")
            box.add_stand_in(f"{folder}/bin/python3")
        function = _CONDA_FUNCTION.format(conda=box.path(f"{base}/bin/conda"))
        box.write(f"{base}/etc/profile.d/conda.sh", function)
        box.write(f"{base}/bin/activate", f'{function}conda activate "$@"\n')


def modulecmd(call: Call, scene: Scene) -> Reply:
    """Print the bash that loads or unloads modules. LOADEDMODULES then lists the loaded ones."""
    action, *names = [word for word in call.arguments if not word.startswith("-")] or ["list"]
    if call.name == "mlcmd" and action not in (
        *_LOAD,
        *_UNLOAD,
        *_PURGE,
        *_SWAP,
        *_NO_CHANGE.split(),
    ):
        action, names = "load", [action, *names]
    before = list(filter(None, call.environment.get("LOADEDMODULES", "").split(":")))
    loaded = [] if action in _PURGE else before
    if action in (*_UNLOAD, *_SWAP):
        leaving = names if action in _UNLOAD else names[:-1]
        loaded = [each for each in loaded if not any(_is_a(each, name) for name in leaving)]
    elif action not in (*_LOAD, *_PURGE, *_NO_CHANGE.split()):
        raise Failure(f"module: Invalid command '{action}'")
    for name in names if action in _LOAD else names[-1:] if action in _SWAP else ():
        if not (chosen := _choose(name, scene)):
            raise Failure(f"module: Unable to locate a modulefile for '{name}'")
        loaded = [each for each in loaded if not _is_a(each, chosen.partition("/")[0])] + [chosen]
    old, new = (
        [str(scene.box.path(f"/apps/{each}/bin")) for each in side] for side in (before, loaded)
    )
    path = [
        *reversed(new),
        *(f for f in call.environment.get("PATH", "").split(":") if f not in old),
    ]
    changes = {"LOADEDMODULES": ":".join(loaded), "PATH": ":".join(path)}
    return (yield _exports(changes) if loaded != before else ":")


def _is_a(module: str, name: str) -> bool:
    """Whether `name` means this module: gcc, gcc/13 and gcc/13.2.0 all mean gcc/13.2.0."""
    return re.match(rf"{re.escape(name)}($|[/.])", module) is not None


def _choose(name: str, scene: Scene) -> str | None:
    """The module that a name loads. The last one listed is the default version."""
    if scene.modules is None:  # the exercise does not say which modules the site has
        return name
    return next((each for each in reversed(list(scene.modules)) if _is_a(each, name)), None)


def _exports(changes: Mapping[str, str]) -> str:
    return say(shlex.join(["export", *(f"{name}={value}" for name, value in changes.items())]))


def conda(call: Call, scene: Scene) -> Reply:
    """Answer conda's commands. As in a real job, `activate` works only through the function."""
    base = call.path.removesuffix("/bin/conda")
    command: list[str] = []
    match call.arguments:
        case ["shell.bash" | "shell.posix", "hook"]:
            return (yield say(f"{_CONDA_FUNCTION.format(conda=call.path)}conda activate base"))
        case ["shell.bash" | "shell.posix", "activate" | "deactivate" as action, *words]:
            names = [word for word in words if action == "activate" and not word.startswith("-")]
            name = (names or ["base"])[0]
        case ["run", *words]:
            name, command = _conda_run(words, call.environment.get("CONDA_DEFAULT_ENV", "base"))
        case ["activate" | "deactivate" as action, *_]:
            raise Failure(f"CondaError: Run 'conda init' before 'conda {action}'")
        case ["info", "--base"]:
            return (yield say(base))
        case ["info" | "list" | "env" | "init" | "config" | "--version" | "-V", *_]:
            return 0
        case _:
            raise Failure(f"conda: error: invalid choice: {' '.join(call.arguments)}", 2)
    folder = base if name == "base" else name if "/" in name else f"{base}/envs/{name}"
    if not os.access(f"{folder}/bin/python", os.X_OK):
        raise Failure(f"EnvironmentNameNotFound: Could not find conda environment: {name}")
    others = [f for f in call.environment.get("PATH", "").split(":") if f"{base}/envs/" not in f]
    changes = {
        "PATH": ":".join([f"{folder}/bin", *others]),
        "CONDA_PREFIX": folder,
        "CONDA_DEFAULT_ENV": name,
    }
    return (
        yield f"{with_variables(changes)} {shlex.join(command)}" if command else _exports(changes)
    )


def _conda_run(words: list[str], name: str) -> tuple[str, list[str]]:
    """Split the words after `conda run` into an environment and a command."""
    while words and words[0].startswith("-"):
        option, equals, value = words.pop(0).partition("=")
        if option in ("-n", "--name", "-p", "--prefix") and (equals or words):
            name = value if equals else words.pop(0)
    return name, words or ["false"]
