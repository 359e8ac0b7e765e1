"""Read Slurm's lists of generic resources (GRES), such as gpu:a100:4(S:0,2),shard:8.

Scripts and the output of sinfo use the same notation.
"""

import re


def count_gres(text: str, name: str) -> int:
    """Count one kind of resource, such as "gpu", in a list. An entry with no count means one."""
    entries = re.sub(r"\([^()]*\)", "", text).split(",")  # commas also occur inside the brackets
    total = 0
    for fields in (re.split("[:=]", re.sub("^gres[:/]", "", entry)) for entry in entries):
        if fields[0] == name:
            total += int(fields[-1]) if re.fullmatch("[0-9]{1,9}", fields[-1]) else 1
    return total
