"""The recorded jobs of the labs' model answers, and notebooks that hold such records."""

import json

from labkit.model.lab_record import LAB_MIME_TYPE, open_record, stored_form
from tests.course import STUDENT
from tests.recordings import DATA
from tests.submissions import ANSWERS, answered

_LINES = [line for file in DATA.glob("lab-records-v1*") for line in file.read_bytes().splitlines()]
RECORDS = {record.exercise: record for record in map(open_record, map(json.loads, _LINES))}


def with_jobs(record, **fields):
    jobs = tuple(job.model_copy(update=fields) for job in record.jobs)
    return record.model_copy(update={"jobs": jobs})


def with_text(record, old, new):
    assert any(old in text for text in record.results.values())
    results = {name: text.replace(old, new) for name, text in record.results.items()}
    return record.model_copy(update={"results": results})


def lab_notebook(number, student=STUDENT):
    """A lesson that was never run, with only its lab answered. Other answers would cost time."""
    return answered(number, student, dict.fromkeys(ANSWERS), lab=True)


def holding(record, student=STUDENT, **edits):
    """The same with a record as the output of the lab's check."""
    notebook = lab_notebook(record.exercise[:2], student)
    check_id = f"check-{record.exercise.replace('.', '-')}"
    [cell] = [cell for cell in notebook["cells"] if cell["id"] == check_id]
    data = {LAB_MIME_TYPE: stored_form(record) | edits}
    cell["outputs"] = [{"output_type": "display_data", "metadata": {}, "data": data}]
    return notebook
