"""Judge an answer to 06.1 with the lesson's check, but on real ranks under mpiexec."""

import json
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from random import Random

from labkit.exercises import Mistake, StudentFunction
from labkit.exercises.verdict import judge
from tests.course import EXERCISES
from tests.one_verdict.mpi_answers import SET_UP

MAIN = """
import json, pathlib, sys
shares, limit = json.loads(sys.argv[1])
result = count_below(world, shares[world.rank], None if world.rank else limit)
if world.rank == 0:
    pathlib.Path("result").write_text(json.dumps([result], default=lambda array: array.tolist()))
"""


def source_of(body):
    return f"{SET_UP}\ndef count_below(comm, numbers, limit):\n{textwrap.indent(body, '    ')}\n"


def on_real_ranks(body, seconds=20):
    """Return the verdict. Ranks that have not ended after `seconds` count as waiting for ever."""

    def run(arguments):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "answer.py").write_text(source_of(body) + MAIN)
            # With `-m mpi4py`, an error on one rank ends them all.
            command = [Path(sys.executable).with_name("mpiexec"), "-n", str(len(arguments[0]))]
            command += [sys.executable, "-m", "mpi4py", "answer.py", json.dumps(arguments)]
            with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as ranks:
                try:
                    errors = ranks.communicate(timeout=seconds)[1]
                except subprocess.TimeoutExpired:
                    ranks.terminate()
                    raise Mistake("The ranks would wait for ever.") from None
            if ranks.returncode:
                raise Mistake(errors)
            return json.loads(Path(folder, "result").read_text())

    return judge(EXERCISES["06.1"], StudentFunction("count_below", run), Random(0))


def on_stand_ins(body, seed=0):
    names = {}
    exec(source_of(body), names)
    return judge(EXERCISES["06.1"], names["count_below"], Random(seed))
