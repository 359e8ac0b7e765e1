"""Print what labkit reads from the stored site files and rule file. It connects to no site."""

import json
from pathlib import Path

import labkit

SITES = ["uni", "shards.toml", "account.toml", "pbs.toml", "every_key.toml", "drafted.toml"]

sites = {name: labkit.connect(name).site.model_dump() for name in SITES}
explanation = labkit.explain_file(Path("licence.log"))  # the rules are in LABKIT_HOME
causes = [[cause.code, cause.rank, cause.message, cause.fix] for cause in explanation.causes]
print(json.dumps({"sites": sites, "causes": causes}))
