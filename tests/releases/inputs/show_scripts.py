"""Print the scripts that a site's own templates give.

One site has a whole copy of the release's templates, and so needs all their variables, filters and
functions. Another extends labkit's of today, and so needs their names and blocks.
"""

import json
import re
from pathlib import Path

import labkit
from labkit import Job

ON_BOTH = {
    "sequential": Job("true", memory="1G", scratch="1G", modules=["gcc"], log_folder="logs"),
    "multiprocessing": Job("true", cpus_per_task=2, memory_per_cpu="1G", mail="ada@example.org"),
    "gpu": Job("true", gpus=1, cpus_per_task=2, after=["12"]),
    "mpi": Job("echo $HOME", nodes=2, tasks=4),
    "array": Job("true", array="0-9%2"),
    "listed array": Job("true", array="1,4,9"),
    "staged": Job("true", template="staged", inputs=["in put"], results=["out"]),
}
ON_SLURM = {name: Job("true", tasks=2, template=name) for name in ("steps", "checkpoint", "torch")}


def scripts(scheduler, templates):
    file = Path(f"{scheduler}_{templates}.toml")
    file.write_text(
        f'version = 1\nscheduler = "{scheduler}"\ntemplates = "{templates}"\n'
        'account = "hpc101"\nsetup = ["module load python"]\n[partitions]\ncpu = "short"\n'
    )
    jobs = ON_BOTH | (ON_SLURM if scheduler == "slurm" else {})
    return {name: labkit.connect(file).script(job) for name, job in jobs.items()}


found = {}
for scheduler in ("slurm", "pbs"):
    found[f"{scheduler} copied"] = scripts(scheduler, "copied_templates")
    found[f"{scheduler} extended"] = {
        name: dict.fromkeys(re.findall("<<([^<>]*j2[^<>]*)>>", script), True)
        for name, script in scripts(scheduler, "extending_templates").items()
    }
print(json.dumps(found))
