"""Print the seeds and counts on which students' answers depend, and the stored ladder."""

import json

import labkit
from labkit import ladder
from labkit.montecarlo import count_hits

NAMES = ["your name", "Ada Lovelace", "  ada   LOVELACE ", "Zoë Dvořák", "Zoe\u0308 Strauß", "李雷"]

seeds = [labkit.seed_for(name) for name in NAMES]
hits = [count_hits(10_000, seed, start=7, backend="numpy") for seed in seeds]
print(json.dumps({"seeds": seeds, "hits": hits, "ladder": ladder.load("ladder.json").model_dump()}))
