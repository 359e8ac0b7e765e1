"""Fill in marks.csv as an instructor would: mark the prose, override, and add a column."""

import csv
import sys
from pathlib import Path

file = Path(sys.argv[1], "marks.csv")
with file.open(encoding="utf-8-sig", newline="") as sheet:
    rows = list(csv.DictReader(sheet))
for row in rows:
    row |= {"points": "0.5", "comment": "Half a point; say why, Zoë.", "marker": "first"}
rows += [
    {"student": "untouched", "exercise": "exercise 03.1", "points": "1", "comment": "Shown to me."},
    {"student": "on paper", "exercise": "lesson 03", "points": "7", "comment": "Handed in late."},
]
with file.open("w", encoding="utf-8-sig", newline="") as sheet:
    writer = csv.DictWriter(sheet, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
