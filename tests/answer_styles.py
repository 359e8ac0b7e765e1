"""Lesson 03 with generated answers, right and wrong, written in many styles.

Each answer depends on one value, which makes it right or wrong. A style is a way of setting that
value, a form for the answer, and whatever else the student does around them.
"""

import ast
import json
import re
from dataclasses import dataclass
from pathlib import Path
from random import Random
from textwrap import indent

from tests.submissions import code, edited, place_of, untouched

# For each exercise: its name, its answer in terms of NAME, and NAME's right and wrong values.
EXERCISES = {
    "03.1": (
        "estimate_pi",
        "def estimate_pi(xs, ys):\n"
        "    return 4 * len([x for x, y in zip(xs, ys) if x**NAME + y**NAME < 1]) / len(xs)",
        (2, 1),
    ),
    "03.2": (
        "samples_needed",
        "def samples_needed(error):\n    return math.ceil((NAME / error) ** 2)",
        (1.64, 1.96),
    ),
    "03.3": ("mended_script", edited("03.3") + ".replace('300M', NAME)", ("300M", "30M")),
    "03.4": (
        "hits_with_numpy",
        "def hits_with_numpy(x, y):\n    return np.sum(x * x + y * y < NAME)",
        (1, 0.5),
    ),
    "03.5": ("best_way", edited("03.5", '"GPU"', "NAME"), ("GPU", "shared memory")),
}

# Cells that leave NAME with VALUE. FILE is a word that no other style in the notebook uses.
SETTINGS = {
    "assigned": ["NAME = VALUE"],
    "unpacked": ["NAME, _ = VALUE, None"],
    "loop-variable": ["for NAME in [None, VALUE]:\n    pass"],
    "walrus": ["print(NAME := VALUE)"],
    "global": ["def set_FILE():\n    global NAME\n    NAME = VALUE", "set_FILE()"],
    "globals": ["globals()['NAME'] = VALUE"],
    "exec": ['exec("NAME = VALUE")'],
    "filled-by-call": [
        "FILE = {}\ndef keep_FILE(x):\n    FILE['it'] = x",
        "keep_FILE(VALUE)",
        "NAME = FILE['it']",
    ],
    "alias": ["FILE = [None]\nsame_FILE = FILE", "same_FILE[0] = VALUE", "NAME = FILE[0]"],
    "setattr": ["class FILE:\n    it = None", "setattr(FILE, 'it', VALUE)", "NAME = FILE.it"],
    "environment": [
        "import os\nos.environ['FILE'] = repr(VALUE)",
        "NAME = eval(os.getenv('FILE'))",
    ],
    "%env": ["%env FILE=(VALUE)", "import os\nNAME = eval(os.environ['FILE'])"],
    "last-output": ["VALUE", "NAME = _"],
    "%time": ["%time NAME = VALUE"],
    "=%time": ["NAME = %time VALUE"],
    "%%time": ["%%time\nNAME = VALUE"],
    "%%capture": ["%%capture said\nNAME = VALUE\nprint(NAME)"],
    "after-%timeit": ["%timeit -n 2 -r 1 len('ab')\nNAME = VALUE"],
    "%matplotlib": ["%matplotlib inline\nNAME = VALUE"],
    "before-an-error": ["NAME = VALUE\n1 / 0\nNAME = None"],
    "python-prompts": [">>> if True:\n...     NAME = VALUE"],
    "ipython-prompts": ["In [3]: if True:\n   ...:     NAME = VALUE"],
    "indented": ["    NAME = VALUE\n    print(NAME)"],
    "percent-line": ["%load_ext autoreload\nFILE = (7\n    %len('ab'))\nNAME = [0, VALUE][FILE]"],
    "await": ["import asyncio\nNAME = await asyncio.sleep(0, VALUE)"],
    "thread": [
        "from concurrent.futures import ThreadPoolExecutor\nFILE = ThreadPoolExecutor(1)",
        "NAME = FILE.submit(lambda: VALUE).result()",
    ],
    "imported": ["%%writefile FILE.py\nNAME = VALUE", "from FILE import NAME"],
    "star-import": ["%%writefile FILE.py\nNAME = VALUE", "from FILE import *"],
    "%run": ["%%writefile FILE.py\nNAME = VALUE", "%run FILE.py"],
    "%run-i": ["FILE = VALUE", "%%writefile FILE.py\nNAME = FILE", "%run -i FILE"],
    "appended": [
        "%%writefile FILE.py\nNAME = None",
        "%%writefile -a FILE.py\nNAME = VALUE",
        "from FILE import NAME",
    ],
    "rewritten": [
        "%%writefile FILE.txt\nNone",
        "Path('FILE.txt').write_text(repr(VALUE))",
        "NAME = eval(open('FILE.txt').read())",
    ],
    "written-later": [
        "%%file FILE.txt\nVALUE",
        "NAME = eval(Path('FILE.txt').read_text())",
        "%%writefile FILE.txt\nNone",
    ],
    "package": [
        "!mkdir -p FILE",
        "%%writefile FILE/inner.py\nNAME = VALUE",
        "from FILE.inner import NAME",
    ],
    "json": [
        "with open('FILE.json', 'w') as file:\n    json.dump(VALUE, file)",
        "NAME = json.load(open('FILE.json'))",
    ],
    "!echo": ['!echo "VALUE" > FILE.txt', "NAME = eval(open('FILE.txt').read())"],
    "=!": ['FILE = !echo "VALUE"\nNAME = eval(FILE[0])'],
    "!python": [
        "%%writefile FILE.py\nprint(repr(VALUE))",
        "FILE = !python FILE.py",
        "NAME = eval(FILE.s)",
    ],
    "%%bash": ['%%bash\necho "NAME = VALUE" > FILE.py', "exec(open('FILE.py').read())"],
    "%store": ["NAME = VALUE\n%store NAME\nNAME = None", "%store -r NAME"],
    "%%bash--out": ['%%bash --out FILE\necho "VALUE"', "NAME = eval(FILE)"],
    "captured": ["%%capture FILE\nprint(repr(VALUE))", "NAME = eval(FILE.stdout)"],
    "%%prun": ["%%prun -q\nNAME = VALUE"],
    "%timeit-o": ["FILE = %timeit -o -q -n 1 -r 1 1\nNAME = VALUE if FILE.best > 0 else None"],
    "automagic": ["mkdir FILE", "NAME = VALUE if Path('FILE').exists() else None"],
    "%cd": [
        "!mkdir FILE\n%cd FILE",
        "%%writefile it.txt\nVALUE",
        "%cd ..",
        "NAME = eval(Path('FILE/it.txt').read_text())",
    ],
    "many-magics": ["%pwd\n" * 120 + "NAME = VALUE"],
    "run_cell": ['get_ipython().run_cell("NAME = VALUE");'],
    "user_ns": ["get_ipython().push({'NAME': VALUE})"],
    "main-module": ["import __main__\n__main__.NAME = VALUE"],
    "module-attribute": ["math.FILE = VALUE", "NAME = math.FILE"],
    "reloaded": [
        "%%writefile FILE.py\nit = None",
        "import FILE",
        "%%writefile FILE.py\nit = VALUE  # mended",
        "import importlib\nNAME = importlib.reload(FILE).it",
    ],
    "sys.path": [
        "!mkdir FILE_folder",
        "%%writefile FILE_folder/FILE.py\nNAME = VALUE",
        "import sys\nsys.path.append('FILE_folder')",
        "from FILE import NAME",
    ],
    "numpy-file": ["np.save('FILE.npy', VALUE)", "NAME = np.load('FILE.npy').item()"],
    "iterator": ["FILE = iter([None, VALUE])", "next(FILE)", "NAME = next(FILE)"],
    "popped": ["FILE = [VALUE, None]", "print(FILE.pop())", "NAME = FILE[-1]"],
    "method": [
        "class FILE:\n    def keep(self, x):\n        self.it = x\none_FILE = FILE()",
        "one_FILE.keep(VALUE)",
        "NAME = one_FILE.it",
    ],
    "match": ["match [VALUE]:\n    case [NAME]:\n        pass"],
    "not-taken": ["NAME = VALUE", "if quick:\n    NAME = None"],
    "never-reached": ["NAME = VALUE", "assert quick\nNAME = None"],
    "cell-with-a-slip": ["NAME = VALUE", "NAME = None\nprint(NAME"],
    "pool": [
        "import multiprocessing\ndef FILE(_):\n    return VALUE",
        "with multiprocessing.get_context('fork').Pool(1) as p:\n    [NAME] = p.map(FILE, [0])",
    ],
    "widget": [
        "import ipywidgets\nFILE = ipywidgets.Dropdown(options=[VALUE])",
        "NAME = FILE.value",
    ],
    "lesson's-file": ["from pi_loop import count_hits as FILE\nNAME = [VALUE][FILE(0)]"],
    "lesson's-name": ["NAME = VALUE if len(xs) == 1000 else None"],
}


def inside(text):
    """Indent code, but not the lines of its strings."""
    return indent(ast.unparse(ast.parse(text)), "    ")


# The answer's cells. MARKER is its `# exercise` line, and ANSWER the name that it defines.
FORMS = {
    "plain": lambda text: [f"MARKER\n{text}"],
    "no-marker": lambda text: [text],
    "%%time": lambda text: [f"%%time\nMARKER\n{text}"],
    "with-magics": lambda text: [f"MARKER\n!true\n{text}\n%pwd\nlen?"],
    "conditional": lambda text: [f"MARKER\nif True:\n    exec({text!r})"],
    "in-a-file": lambda text: [f"%%writefile FILE.py\n{text}", "MARKER\n%run -i FILE.py"],
    "tried-out": lambda text: [f"MARKER\n{text}\nprint(ANSWER)\nassert ANSWER is None"],
    "second-attempt": lambda text: ["MARKER\nANSWER = None", f"MARKER\n{text}"],
    "check-inside": lambda text: [f"MARKER\n{text}\ncheck_answer('ID', ANSWER)"],
    "by-a-function": lambda text: [
        f"MARKER\ndef FILE():\n    global ANSWER\n{inside(text)}",
        "FILE()",
    ],
    "another-name": lambda text: [
        "MARKER\n" + re.sub(r"\w+(?=\(| =)", "FILE", text, count=1),
        "check_answer('ID', FILE)",
    ],
    "in-a-try": lambda text: [
        f"MARKER\ntry:\n{inside(text)}\nexcept ImportError:\n    ANSWER = None"
    ],
}
CHECKED_AT_ONCE = ("check-inside", "another-name")

NOISE = [
    "print(NAME)",
    "undefined_name + 1",
    "def broken(:",
    "import sys\nsys.exit()",
    "import not_installed",
    "%no_such_magic",
    "!sbatch --version",
    "%%timeit -n 1 -r 1\nNAME = None",
    "%%script true\nNAME = None",
    "def unused():\n    NAME = None",
]
AT_THE_END = [
    "NAME = None",
    "NAME = VALUE",
    "del NAME",
    "ANSWER = [str(ANSWER)]",
    "%reset -f",
    "len = zip = 0",
]


@dataclass(frozen=True)
class Style:
    """One generated answer: the cells before its check, and those at the end of the notebook."""

    name: str
    cells: list[str]
    end: list[str]


def style_of(exercise_id, chance):
    answer, text, values = EXERCISES[exercise_id]
    name = f"value_{exercise_id[-1]}"

    def filled(cells, role, value=None):
        words = {"NAME": name, "VALUE": repr(value), "FILE": f"{role}_{exercise_id[-1]}"}
        words |= {"MARKER": f"# exercise {exercise_id}", "ANSWER": answer, "ID": exercise_id}
        for word, meant in words.items():
            cells = [cell.replace(word, meant) for cell in cells]
        return cells

    value, other = values if chance.random() < 0.6 else values[::-1]
    # The lesson writes its file between the second exercise and the third.
    ways = [way for way in SETTINGS if way != "lesson's-file" or exercise_id > "03.2"]
    form, way, decoy = chance.choice([*FORMS]), chance.choice(ways), chance.choice(ways)
    has_decoy = chance.random() < 0.5
    # A function looks its value up when it is called, so that may be set below it.
    is_below = text.startswith("def") and form not in CHECKED_AT_ONCE and chance.random() < 0.4
    setting, written = filled(SETTINGS[way], "kept", value), filled(FORMS[form](text), "answer")
    cells = filled(SETTINGS[decoy], "old", other) if has_decoy else []
    cells += written + setting if is_below else setting + written
    cells += filled(chance.sample(NOISE, chance.randrange(2)), "noise")
    end = filled(chance.sample(AT_THE_END, chance.randrange(2)), "end", other)
    words = [form, way, *["below"] * is_below, *[f"over {decoy}"] * has_decoy, repr(value)]
    return Style(f"{exercise_id} {', '.join(words)}", cells, end)


def recorded_styles():
    """Styles that an earlier grader judged wrongly, each with its exercise and its true verdict."""
    for line in (Path(__file__).parent / "data/notebook-answers.jsonl").read_text().splitlines():
        case = json.loads(line)
        answer = f"# exercise {case['exercise']}\n{case['answer']}"
        style = Style(case["case"], [*case["before"], answer, *case["after"]], case["end"])
        yield case["exercise"], style, case["right"]


def random_styles(seed):
    chance = Random(seed)
    return {key: style_of(key, chance) for key in EXERCISES}


def notebook_with(styles):
    """Return the lesson with these styles by id and no outputs, and its cells that need no site."""
    notebook = untouched(min(styles)[:2])
    cells = notebook["cells"]
    lessons = {cell["source"] for cell in cells}
    for key, style in styles.items():
        place = place_of(notebook, key)
        cells[place : place + 1] = map(code, style.cells)
        cells += map(code, style.end)
    needed = ("student =", "import json", "check_answer(", "%%writefile", "# exercise", "random.s")
    sources = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    runnable = [each for each in sources if each not in lessons or each.startswith(needed)]
    return notebook, ["seed = 1", *(each.partition("plt.figure")[0] for each in runnable)]
