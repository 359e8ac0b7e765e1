"""Notebooks as students hand them in, for the tests, the sample class and the benchmark."""

import json
import re
import zipfile

from labkit.files.folders import course_folder
from tests.solutions import MARKER, model_answers
from tests.solutions.labs import LABS, lab_cells

ANSWERS = model_answers()


def code(source):
    return {
        "cell_type": "code",
        "execution_count": None,
        "metadata": {},
        "outputs": [],
        "source": source,
    }


def markdown(source):
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def untouched(number, lab=False):
    """A lesson as students get it. Without `lab` it is version 1, whose points need no job."""
    [file] = course_folder("notebooks").glob(f"{number}_*.ipynb")
    notebook = json.loads(file.read_bytes())
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"])
    if not lab:
        for exercise_id in notebook["metadata"]["labkit"].get("since", {}):
            its = re.compile(rf"(lab|exercise|check)-{exercise_id.replace('.', '-')}\b")
            notebook["cells"] = [cell for cell in notebook["cells"] if not its.match(cell["id"])]
        notebook["metadata"]["labkit"] = {"version": 1}
    return notebook


def answered(number, student=None, changed=(), lab=False):
    """A lesson with the model answers. `changed` gives other code by id, or None for the blank."""
    notebook, changed = untouched(number, lab), dict(changed)
    for cell in notebook["cells"]:
        if marker := MARKER.match(cell["source"]):
            if marker[1] not in changed and marker[1] in LABS:
                cell["source"] = lab_cells(marker[1], *LABS[marker[1]])[cell["id"]]
            elif marker[1] not in changed:
                cell["source"] = ANSWERS[marker[1]]
            elif changed[marker[1]] is not None:
                cell["source"] = f"{marker[0]}\n{changed[marker[1]]}"
        elif student:
            cell["source"] = cell["source"].replace('= "your name"', f"= {student!r}")
    return notebook


def edited(exercise_id, old="", new=""):
    """A model answer with one edit, and without its marker."""
    assert old in ANSWERS[exercise_id]
    return ANSWERS[exercise_id].replace(old, new, 1).partition("\n")[2]


def place_of(notebook, exercise_id):
    sources = [cell["source"] for cell in notebook["cells"]]
    return next(n for n, text in enumerate(sources) if text.startswith(f"# exercise {exercise_id}"))


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def write_zip(file, files):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return file
