"""PBS's commands, played back from recordings. qsub also runs its script, with plain bash.

Usage: python pbs.py SCENE.json COMMAND ARGUMENTS. The scene maps a command's start to a record.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

scene_file, *words = sys.argv[1:]
scene, line = json.loads(Path(scene_file).read_text()), " ".join(words)
with Path(scene_file).with_suffix(".log").open("a") as log:
    print(line, file=log)
record = scene[max((start for start in scene if line.startswith(start)), key=len)]
if "log" in record:
    with Path(record["log"]).open("w") as log:
        variables = os.environ | {"PBS_O_WORKDIR": str(Path.cwd())}
        script = Path(words[-1]).resolve()
        variables["PBS_JOBID"] = record["stdout"].strip()
        shell = words[words.index("-S") + 1] if "-S" in words else "bash"
        line = f"bash {shlex.quote(str(script))}".encode()  # as PBS does, on standard input
        subprocess.run([shell], input=line, cwd="/", env=variables, stdout=log, stderr=log)
sys.stdout.buffer.write(record["stdout"].encode(errors="surrogateescape"))
sys.stderr.write(record["stderr"])
sys.exit(record["exit_code"])
