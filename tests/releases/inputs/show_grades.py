"""Print the points, the scores and the entered marks in a folder of grades."""

import csv
import json
import sys
from pathlib import Path


def table(name, *key_columns):
    with Path(sys.argv[1], name).open(encoding="utf-8-sig", newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    return {" ".join(row.pop(column) for column in key_columns): row for row in rows}


scores = table("scores.csv", "student", "notebook")
for row in scores.values():
    row["status"] = row["status"].partition(":")[0]  # the reason after it may be reworded
marks = table("marks.csv", "student", "exercise")
for row in marks.values():
    del row["answer id"]  # it is labkit's own; `changed` shows whether it was understood
print(json.dumps({"points": table("points.csv", "student"), "scores": scores, "marks": marks}))
