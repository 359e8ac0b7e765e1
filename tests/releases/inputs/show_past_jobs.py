"""Print what labkit still knows of the jobs that ran before the cluster was stopped."""

import json
from pathlib import Path

import labkit

SITES = {"completed": "practice", "failed": "practice", "array": "practice"}

found = {}
for name, site in (SITES | {"unfetched": "practice-ssh"}).items():
    cluster = labkit.connect(site)
    job = cluster.job(Path(f"{name}.id").read_text())
    found[name] = {
        "receipt": [job.id, job.script, job.sbatch_line, str(job.folder)],
        "end": [job.state, job.exit_code, job.output()],
        "accounting": [
            [usage.id, usage.state, usage.requested_memory_bytes, usage.elapsed_seconds]
            for usage in cluster.accounting(job.id)
        ],
    }
found["on the site"] = labkit.connect("practice-ssh").shell("cat result.txt").stdout
print(json.dumps(found))
