"""Stand-ins for the exercise's own programs, and for the Python that runs them."""

import os
import posixpath
import shlex
import sys
from pathlib import Path

from labkit.exercises.shell.observations import Start
from labkit.exercises.shell.scene import Failure, Scene, hand_over, say
from labkit.exercises.shell.supervisor import Call, Reply

SHARE_OF_THE_LIMIT = 0.4  # how long a program takes: two in a row still fit in the job
SECONDS_TO_SAVE = 240.0
_WRAPPERS = ("mpi4py", "cProfile")  # modules that run the file which follows them


def python(call: Call, scene: Scene) -> Reply:
    """Start one of the exercise's programs. Any other use, such as -c, gets the real Python."""
    words = list(call.arguments)
    while words and words[0].startswith("-") and words[0] not in ("-", "-c"):
        option = words.pop(0)
        if option in ("-W", "-X", "-o", "-s") and words and not words[0].endswith(".py"):
            words.pop(0)
        elif option == "-m" and words:
            words[:1] = [] if words[0] in _WRAPPERS else [f"{words[0]}.py"]
        elif option in ("-V", "--version", "-h", "--help"):
            words = []
    if not words or posixpath.basename(words[0]) not in scene.programs:
        return (yield from hand_over(sys.executable, *call.arguments))
    file = Path(call.folder, words[0])
    if not os.access(file, os.R_OK):
        raise Failure(f"python: can't open file '{file}': No such file or directory", 2)
    if file.suffix != ".py":
        raise Failure(f"python: {file.name} is a compiled program, and no Python file")
    if not file.stat().st_size:  # the script has emptied it
        return 0
    return (yield from _run(file.name, words[1:], call, scene, python=call.path))


def compiled_program(call: Call, scene: Scene) -> Reply:
    """Start a program of the exercise that needs no Python."""
    return (yield from _run(call.name, call.arguments, call, scene, python=""))


def _run(name: str, arguments: list[str], call: Call, scene: Scene, python: str) -> Reply:
    outward = scene.box.outward
    start = Start(
        program=name,
        arguments=[outward(word) for word in arguments],
        environment={key: outward(value) for key, value in call.environment.items()},
        folder=outward(call.folder),
        node=scene.node_of(call),
        step=scene.step_of(call),
        python=outward(python),
        began=scene.now,
    )
    scene.run.starts.append(start)
    try:
        start.exit_code = yield from _work(start, call, scene)
    except Failure:
        start.exit_code, start.ended = 1, scene.now
        raise
    start.ended = scene.now
    return start.exit_code


def _work(start: Start, call: Call, scene: Scene) -> Reply:
    """Read the inputs, take some time, and write the results, unless an accident comes first."""
    for name in scene.inputs:
        if not os.access(Path(call.folder, name), os.R_OK):
            raise Failure(f"{start.program}: No such file or directory: '{name}'")
    if scene.accident == "out of time":
        yield from _work_until_warned(start, call, scene)
        return 0
    half = scene.time_limit * SHARE_OF_THE_LIMIT / 2
    yield half
    if scene.accident == "cancel":
        scene.supervisor.set_alarm(scene.cancel())
    yield half
    if scene.accident == "program fails":
        raise Failure(f"{start.program}: failed")
    if scene.accident == "work folder is full":
        os.fchmod(scene.box.work_folder, 0o555)
    writes = [f"{say(f'result of {start.program}')} >{shlex.quote(file)}" for file in scene.results]
    return (yield " && ".join([*writes, say(f"{start.program} has finished.")]))


def _work_until_warned(start: Start, call: Call, scene: Scene) -> Reply:
    scene.listening[call.pid] = False
    yield lambda: scene.listening[call.pid]
    start.warned = scene.now
    yield SECONDS_TO_SAVE
    return 0
