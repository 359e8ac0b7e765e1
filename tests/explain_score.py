"""Score `labkit explain` on labelled messages: python -m tests.explain_score [-v] FILE.jsonl ...

Each line has a `text`. A failure also has `mentions`, a regular expression that the first cause's
message and fix must match. A text without it is harmless, and no failure may be claimed for it.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from labkit import explain_text

RIGHT, QUIET = "failure: right cause", "harmless: no failure claimed"
WRONG = "failure: wrong or vague cause"
SHOWN, NOTHING = "failure: no rule, an error line shown", "failure: no rule, no error line"
DOUBTED, ALARM = "harmless: no failure claimed, but a line shown", "harmless: false alarm"


def samples_in(file):
    return [json.loads(line) for line in Path(file).read_text(encoding="utf-8").splitlines()]


def outcome(sample):
    result = explain_text(sample["text"])
    if "mentions" not in sample:
        return ALARM if result.failed else DOUBTED if result.first_error else QUIET
    if not result.causes:
        return SHOWN if result.first_error else NOTHING
    said = f"{result.causes[0].message} {result.causes[0].fix}"
    return RIGHT if re.search(sample["mentions"], said, re.IGNORECASE) else WRONG


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("-v", action="store_true", help="name each sample that is not right")
    arguments = parser.parse_args()
    counts = Counter()
    for sample in (sample for file in arguments.files for sample in samples_in(file)):
        counts[found := outcome(sample)] += 1
        if arguments.v and found not in (RIGHT, QUIET):
            print(sample["case"], found, [c.code for c in explain_text(sample["text"]).causes])
    for name in (RIGHT, WRONG, SHOWN, NOTHING, QUIET, DOUBTED, ALARM):
        print(f"{counts[name]:5}  {name}")
    right = counts[RIGHT] + counts[QUIET] + counts[DOUBTED]
    print(f"Right: {right} of {counts.total()}, or {right / max(counts.total(), 1):.1%}")


if __name__ == "__main__":
    main()
