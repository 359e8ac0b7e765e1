"""Run the autograder as Gradescope does, and print each exercise's name and points."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

root = Path("autograder").resolve()
shutil.unpack_archive("gradescope.zip", root / "source")
shutil.copytree("class/untouched", root / "submission")
shutil.copy("own_class/answered/03.ipynb", root / "submission")
(root / "results").mkdir()
subprocess.run([sys.executable, "-P", "-m", "labkit.grading.gradescope", root], check=True)

results = json.loads((root / "results/results.json").read_text(encoding="utf-8"))
tests = {test["name"]: [test.get("score"), test.get("max_score")] for test in results["tests"]}
print(json.dumps({"score": results["score"], "tests": tests}))
