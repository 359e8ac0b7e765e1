"""Generic resources, such as gpu:a100:4(S:0,2),shard:8, in scripts and in sinfo alike."""

import re


def count_gres(text: str, name: str) -> int:
    """How many of one resource a list holds. An entry with no count means one."""
    entries = re.sub(r"\([^()]*\)", "", text).split(",")  # commas also occur inside the brackets
    total = 0
    for fields in (re.split("[:=]", re.sub("^gres[:/]", "", entry)) for entry in entries):
        if fields[0] == name:
            total += int(fields[-1]) if re.fullmatch("[0-9]{1,9}", fields[-1]) else 1
    return total
