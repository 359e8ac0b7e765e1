"""Read what a script's #PBS lines ask for. This alone is read and not run: no PBS is at hand."""

import re
from itertools import takewhile

UNITS = {"": 1, "b": 1, "kb": 2**10, "mb": 2**20, "gb": 2**30}


def _amount(name, text):
    if name == "walltime" and re.fullmatch(r"\d+(:\d+){0,2}", text):
        return sum(int(part) * 60**place for place, part in enumerate(text.split(":")[::-1]))
    size = re.fullmatch(r"(\d+)(|b|kb|mb|gb)", text.lower())
    return int(size[1]) * UNITS[size[2]] if size else text


def read(script):
    """Each resource's amount, in bytes or seconds, or None if qsub would refuse a line."""
    top = takewhile(lambda line: line.strip()[:1] in ("", "#"), script.splitlines())
    words = [word for line in top if line.startswith("#PBS") for word in line.split()[1:]]
    if len(words) % 2 or not all(option.startswith("-") for option in words[::2]):
        return None
    lists = [value for option, value in zip(words[::2], words[1::2], strict=True) if option == "-l"]
    pairs = re.findall(r"(\w+)=([^,:]+(?::\d+)*)", ",".join(lists))
    return {name: _amount(name, text) for name, text in pairs}
