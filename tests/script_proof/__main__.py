"""Hold the verdicts on many generated answers against what the answers really do."""

import argparse
import os
import sys
from pathlib import Path

from tests.script_proof.comparison import GENERATORS, Reality, answers, compare, lacking


def options():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "labkit-script-proof")
    parser = argparse.ArgumentParser(prog="python -m tests.script_proof", description=__doc__)
    parser.add_argument("--count", type=int, default=180, help="answers in all, at least")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=GENERATORS, metavar="ID", help="exercises")
    parser.add_argument("--all", action="store_true", help="also print the answers that agree")
    parser.add_argument("--cache", type=Path, default=cache, help="where real outcomes are kept")
    chosen = parser.parse_args()
    if chosen.count < 1:
        parser.error("--count must be 1 or more")
    if os.getuid() == 0:
        parser.error("the answers run unconfined, so run this as an ordinary user")
    return chosen


def summary(name, results):
    agreed = sum(result.agrees for result in results)
    right = sum(not result.fault for result in results)
    return f"{name}: {agreed} of {len(results)} agree ({right} are really right)"


def main():
    chosen = options()
    ids = chosen.only or list(GENERATORS)
    everything, summaries = [], []
    with Reality(chosen.cache) as reality:
        for exercise_id in ids:
            if tool := lacking(exercise_id):
                summaries.append(f"{exercise_id}: left out, because it needs {tool}")
                continue
            texts = answers(exercise_id, -(-chosen.count // len(ids)), chosen.seed)
            results = compare(reality, [(exercise_id, text) for text in texts])
            for result in results:
                if chosen.all or not result.agrees:
                    print("Agreement" if result.agrees else "Disagreement", result, sep="\n")
            everything += results
            summaries.append(summary(exercise_id, results))
            print(summaries[-1], file=sys.stderr, flush=True)
    print(*summaries, summary("In all", everything), sep="\n")
    return 0 if everything and all(result.agrees for result in everything) else 1


if __name__ == "__main__":
    sys.exit(main())
