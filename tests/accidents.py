"""What happens to a notebook with the right answers to lesson 03. None of it may cost a mark."""

import copy
import json
from random import Random
from textwrap import indent

import nbformat

from tests.submissions import ANSWERS, code, edited, markdown, place_of, untouched


def stray(source):
    """The cell at the top, before an answer, after it, and at the end."""

    def accident(notebook):
        for place in (len(notebook["cells"]), 13, 7, 3):
            notebook["cells"].insert(place, code(source))

    return accident


def answer(exercise_id, source, before=None, after=None):
    def accident(notebook):
        place, cells = place_of(notebook, exercise_id), notebook["cells"]
        cells[place]["source"] = f"# exercise {exercise_id}\n{source}"
        cells[place + 1 : place + 1] = [code(after)] if after else []
        cells[place:place] = [code(before)] if before else []

    return accident


def each_cell(change):
    def accident(notebook):
        for cell in notebook["cells"]:
            change(cell)

    return accident


def doubled(notebook):
    notebook["cells"] = [copy.deepcopy(cell) for cell in notebook["cells"] for _ in "12"]


def blank_copy_below(notebook):
    notebook["cells"] += untouched("03")["cells"]


def wrong_copy_above(notebook):
    notebook["cells"].insert(0, code(ANSWERS["03.1"].replace("4 * hits", "hits")))


def no_metadata(notebook):
    notebook.pop("metadata", None)
    each_cell(lambda cell: [cell.pop(key, None) for key in ("metadata", "id")])(notebook)


def no_markers(notebook):
    def unmark(cell):
        if cell["source"].startswith("# exercise"):
            cell["source"] = cell["source"].partition("\n")[2]

    each_cell(unmark)(notebook)


def only_answers(notebook):
    notebook["cells"] = [code(ANSWERS[f"03.{number}"]) for number in range(1, 6)]


def merged(notebook):
    notebook["cells"] = [code("\n\n".join(ANSWERS[f"03.{number}"] for number in range(1, 6)))]


def made_markdown(notebook):
    notebook["cells"][place_of(notebook, "03.1")] = markdown(ANSWERS["03.1"])


def stale_outputs(cell):
    if cell["cell_type"] == "code":
        error = {"output_type": "error", "ename": "NameError", "evalue": "", "traceback": []}
        cell.update(outputs=[error], execution_count=99)


def in_format(version):
    def save(notebook):
        for cell in notebook["cells"]:
            cell.setdefault("metadata", {})
        old = nbformat.convert(nbformat.from_dict({"metadata": {}} | notebook), version)
        return nbformat.versions[version].writes_json(old).encode()

    return save


BY_HELPER = "def samples_needed(error):\n    return math.ceil(squared(SPREAD / error))"
HELPERS = "SPREAD = 1.64\ndef squared(x):\n    return x * x"
RIGHT = {n: edited(f"03.{n}") for n in range(1, 6)}
BLANK = {n: untouched("03")["cells"][place_of(untouched("03"), f"03.{n}")] for n in range(1, 6)}
SCRIPT = RIGHT[3].split('"""')[1].strip()
FILL_IN = """for key, way in zip(best_way, ["shared memory", "message passing", "GPU"]):
    best_way[key] = way"""

TO_CELLS = {
    "doubled": doubled,
    "blank-copy-below": blank_copy_below,
    "wrong-copy-above": wrong_copy_above,
    "no-metadata": no_metadata,
    "stale-outputs": each_cell(stale_outputs),
    "crlf-in-cells": each_cell(lambda c: c.update(source=c["source"].replace("\n", "\r\n"))),
    "warns": stray("import warnings\nwarnings.simplefilter('error')\nwarnings.warn('\\d')"),
    "syntax-error": stray("def broken(:\n  print('unclosed"),
    "loops": stray("while True:\n    hits = np.append(math.sqrt(2), 1)"),
    "asks": stray("error = input('How close? ')"),
    "ends-python": stray("import os\nos._exit(3)"),
    "exits": stray("exit()"),
    "spoils-names": stray("zip = len = 0\nmath = None\nestimate_pi = 3.14\ndel np"),
    "magics": stray("%load_ext nothing\n!sleep 1000\n%pip install x\nmath?"),
    "many-magics": stray("x = 1\n!ls\n" * 2000),
    "null-byte": stray("x = 1\0"),
    "deep": stray("x = " + "(" * 5000 + ")" * 5000 + "\ny = " + "1+" * 40000 + "1"),
    "huge-cell": stray("data = [" + "1," * 200_000 + "]"),
    "marked-note": lambda nb: nb["cells"].append(markdown("# Exercise 03.1\nThis was hard.")),
    "marked-test": lambda nb: nb["cells"].append(code("# exercise 03.1\nestimate_pi([], [])")),
    "other-lesson": lambda nb: nb["cells"].append(code(ANSWERS["04.1"])),
}

TO_ANSWERS = {
    "reversed": lambda notebook: notebook["cells"].reverse(),
    "shuffled": lambda notebook: Random(1).shuffle(notebook["cells"]),
    "no-markers": no_markers,
    "no-markers-or-ids": lambda notebook: (no_markers(notebook), no_metadata(notebook)),
    "only-answers": only_answers,
    "merged": merged,
    "made-markdown": made_markdown,
    "prints": answer("03.1", RIGHT[1].replace("hits += 1", "hits += 1; print('{}' * 999)")),
    "displays": answer("03.1", RIGHT[1].replace("hits = 0", "hits = 0; display(xs)")),
    "cell-magic": answer("03.1", "%%time\n" + RIGHT[1]),
    "line-magics": answer("03.1", f"!ls\n{RIGHT[1]}\n%timeit estimate_pi(xs, ys)"),
    "magic-inside": answer(
        "03.1", RIGHT[1].replace("hits = 0", "hits = 0\n    %time len(xs)\n    !echo 'hi")
    ),
    "tested-below": answer("03.1", RIGHT[1] + "\nwhile True:\n    print(estimate_pi(xs, ys))"),
    "slip-below": answer("03.1", RIGHT[1] + "\nprint(estimate_pi(xs, ys)"),
    "indented": each_cell(lambda cell: cell.update(source=indent(cell["source"], "    "))),
    "annotated": answer("03.2", RIGHT[2].replace("(error)", "(error: Real) -> Whole")),
    "compiled": answer("03.2", "@njit\n" + RIGHT[2], before="from numba import njit"),
    "helper-above": answer("03.2", BY_HELPER, before=HELPERS + "\ninput()"),
    "helper-below": answer("03.2", BY_HELPER, after=HELPERS),
    "helper-reused": answer("03.2", BY_HELPER, before=HELPERS, after="SPREAD = 'wide'"),
    "helper-mended": answer("03.2", BY_HELPER, before=HELPERS.replace("*", "+"), after=HELPERS),
    "helper-file": answer(
        "03.2", "from mine import *\n" + BY_HELPER, before="%%writefile mine.py\n" + HELPERS
    ),
    "star-import": answer("03.2", RIGHT[2].replace("math.", ""), before="from math import *"),
    "later-answer": answer(
        "03.1", "def estimate_pi(x, y):\n    return 4 * hits_with_numpy(*np.array([x, y])) / len(x)"
    ),
    "remarks": answer(
        "03.4", RIGHT[4].replace("\n", "\n    # exercise 03.1\n# Exercise 3.1 again\n")
    ),
    "pasted-prompts": answer("03.2", ">>> " + RIGHT[2].replace("\n", "\n... ")),
    "cached": answer("03.2", "import numba\n@numba.njit(cache=True)\n" + RIGHT[2]),
    "name-reused": answer(
        "03.2", RIGHT[2], after="# exercise 03.2\nsamples_needed = samples_needed(1)"
    ),
    "built-by-calls": answer(
        "03.3",
        "lines = []\ndef add(line):\n    lines.append(line)\n"
        + "".join(f"add({line!r})\n" for line in SCRIPT.split("\n"))
        + "mended_script = '\\n'.join(lines)",
    ),
    "script-in-a-file": answer(
        "03.3", "mended_script = Path('my.sh').read_text()", before=f"%%writefile my.sh\n{SCRIPT}"
    ),
    "from-locals": answer(
        "03.3", "size = 300\n" + RIGHT[3].replace("300", "{size}") + ".format(**locals())"
    ),
    "from-the-site": answer(
        "03.3",
        RIGHT[3].replace('"""', 'f"""', 1).replace("pi-mended", "{where}-{os.environ['USER']}"),
        before="import os\ncluster = labkit.connect(None)\nwhere = cluster.site.partition('gpu')",
    ),
    "magic-beside-text": answer("03.3", "!ls\n" + RIGHT[3].replace("echo", "! false\necho")),
    "new-cell": answer("03.2", BLANK[2]["source"], after=RIGHT[2]),
    "mended-below": answer("03.2", RIGHT[2].replace("** 2", ""), after=RIGHT[2]),
    "blank-left-in": answer("03.2", RIGHT[2] + "\n" + BLANK[2]["source"]),
    "filled-in": answer("03.5", BLANK[5]["source"] + "\n" + FILL_IN),
    "filled-in-below": answer("03.5", BLANK[5]["source"], after=FILL_IN),
    "computed-text": answer(
        "03.3", "size = 300\n" + RIGHT[3].replace('"""', 'f"""', 1).replace("300", "{size}")
    ),
    "starter-edited": answer(
        "03.3",
        BLANK[3]["source"],
        after="mended_script = mended_script.replace('2:00:00', '2').replace('# S', '#S')"
        ".replace('echo', '# echo')",
    ),
}

TO_FILES = {
    "byte-order-mark": lambda notebook: json.dumps(notebook, ensure_ascii=False).encode(
        "utf-8-sig"
    ),
    "utf-16": lambda notebook: json.dumps(notebook, ensure_ascii=False).encode("utf-16"),
    "crlf": lambda notebook: json.dumps(notebook, indent=1).replace("\n", "\r\n").encode(),
    "format-3": in_format(3),
    "format-2": in_format(2),
}
