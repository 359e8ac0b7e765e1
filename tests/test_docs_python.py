"""Each Python call that the manual shows fits the real function.

A signature is a call in the first column of one of python.md's tables, or one that opens a
paragraph, or one of python.md's that starts with `labkit.`. Its names, their order and their
defaults must be the real ones. Any other call is an example, which the function must accept.
"""

import ast
import functools
import importlib
import inspect
import re
import types
from contextlib import suppress
from inspect import Parameter

import pytest

import labkit
from labkit import Job, ladder, montecarlo, practice
from labkit.advice.check.findings import Check
from labkit.advice.usage.memory_trace import MemoryTrace
from labkit.exercises import ProgramRun, StudentFunction, StudentProgram, shell
from labkit.ladder.comparison import Ladder
from labkit.ladder.rungs import Rung
from labkit.model.lab_record import LabRecord
from labkit.model.records import Hardware
from labkit.montecarlo import with_cuda
from labkit.runs.notebook_run import NotebookRun
from labkit.widgets.dashboard import Dashboard
from labkit.widgets.form import JobForm
from tests.manual import PAGES, rows, sections, spans, text_of

# What the manual's variables hold.
VARIABLES = {
    "labkit": labkit,
    "ladder": ladder,
    "with_cuda": with_cuda,
    "cluster": labkit.Cluster,
    "job": Job,
    "lab": labkit.Lab,
    "record": LabRecord,
    "result": Ladder,
    "answer": StudentFunction,
    "program": StudentProgram,
    "run": ProgramRun,
    "ran": shell.ScriptRun,
    "start": shell.Start,
}
# Where a name with nothing before it is looked up, in each section. Then comes labkit itself.
OWNERS = {
    ("python.md", "Cluster"): [labkit.Cluster, Hardware],
    ("python.md", "SubmittedJob"): [labkit.SubmittedJob],
    ("python.md", "The form"): [JobForm],
    ("python.md", "Advice"): [Check, MemoryTrace, Dashboard],
    ("python.md", "In a notebook"): [practice],
    ("python.md", "The random stream"): [montecarlo],
    ("python.md", "The ladder"): [ladder, Rung],
    ("run.md", "In Python"): [NotebookRun],
    ("scripts.md", "Writing a script exercise"): [shell],
}
# Python's own functions, and those that the reader is to write.
NOT_LABKITS = {"str", "input", "random.random", "progress", "check", "harness", "ready"}

# Files, such as job.sh and ladder.png, and a key in a notebook's metadata.
NOT_PYTHON = re.compile(r"\.(sh|py|json|txt|png|toml)\b|^labkit\.version$")
SPAN = re.compile(r"([A-Za-z_][\w.]*)(\(.*\))")


def member(owner, name):
    """Return the owner's attribute, or None for a field that only its instances have."""
    if hasattr(owner, name):
        return getattr(owner, name)
    if isinstance(owner, types.ModuleType):
        return importlib.import_module(f"{owner.__name__}.{name}")
    sources = "".join(inspect.getsource(each) for each in owner.__mro__ if is_ours(each))
    if not re.search(rf"(?m)^    {name}:|\bself\.{name}\b[^\n(]*[^=!<>]= ", sources):
        raise AttributeError(f"{owner.__name__} has no {name}")


def is_ours(cls):
    return cls.__module__.startswith("labkit")


def look_up(dotted, owners):
    """Return the thing with that name, and whether it is a method that needs an instance."""
    first, *rest = ("answer.__call__" if dotted == "answer" else dotted).split(".")
    if rest and first in VARIABLES:
        owners, names = [VARIABLES[first]], rest
    else:
        owners, names = [*owners, labkit], [first, *rest]
    for owner in owners:
        with suppress(AttributeError, ModuleNotFoundError):
            holder = functools.reduce(member, names[:-1], owner)
            found = member(holder, names[-1])
            return found, inspect.isclass(holder) and inspect.isfunction(found)
    pytest.fail(f"There is no {dotted}. If it is a method, add its class to OWNERS.")


def real_signature(dotted, owners):
    function, is_method = look_up(dotted, owners)
    if function is Job:  # pydantic takes any keyword, and refuses the unknown ones later
        command, *fields = Job.model_fields
        keywords = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in fields]
        return inspect.Signature([Parameter(command, Parameter.POSITIONAL_OR_KEYWORD), *keywords])
    if inspect.isclass(function) and issubclass(function, Exception):
        function, is_method = function.__init__, True  # inspect cannot read such a class itself
    signature = inspect.signature(function)
    return signature.replace(parameters=[*signature.parameters.values()][is_method:])


def calls(signatures):
    """A case for each of the manual's signatures, or else for each of its examples."""
    for page in PAGES:
        for heading, text in sections(page.read_text(encoding="utf-8")):
            declared = signatures_in(page, text)
            for span in dict.fromkeys(spans(text)):
                call = SPAN.fullmatch(span)
                if call and call[1] not in NOT_LABKITS and (span in declared) == signatures:
                    owners = OWNERS.get((page.name, heading), [])
                    yield pytest.param(span, owners, id=f"{page.name}: {span}")


def signatures_in(page, text):
    found = spans(" ".join(re.findall(r"(?:\A\n|\n\n)(`[^`]+`)", text)))
    if page.name == "python.md":
        found += spans(" ".join(cells[0] for cells in rows(text)))
        found += [span for span in spans(text) if span.startswith("labkit.")]
    return found


def positional(signature):
    kinds = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD, Parameter.VAR_POSITIONAL)
    return [name for name, each in signature.parameters.items() if each.kind in kinds]


@pytest.mark.parametrize(("span", "owners"), list(calls(signatures=True)))
def test_a_signature_is_the_real_one(span, owners):
    name, parameters = SPAN.fullmatch(span).groups()
    said = inspect.signature(eval(f"lambda {parameters[1:-1]}: None"))
    real = real_signature(name, owners)
    assert positional(said) == positional(real)[: len(positional(said))]
    for each in said.parameters.values():
        if each.kind == Parameter.VAR_KEYWORD:
            assert real.parameters.keys() - said.parameters.keys() or each.name in real.parameters
        else:
            assert each.name in real.parameters
            theirs = real.parameters[each.name]
            assert (each.kind, each.default) == (theirs.kind, theirs.default), each.name
    real.bind(*positional(said))  # nothing that is required has been left out


@pytest.mark.parametrize(("span", "owners"), list(calls(signatures=False)))
def test_an_example_is_accepted(span, owners):
    accept(ast.parse(span, mode="eval").body, owners)


def accept(call, owners):
    name = ast.unparse(call.func)
    if isinstance(inner := getattr(call.func, "value", None), ast.Call):  # cluster.job(12).wait()
        accept(inner, owners)
        name, owners = call.func.attr, [labkit.SubmittedJob]
    real = real_signature(name, owners)
    keywords = dict.fromkeys(each.arg for each in call.keywords if each.arg)
    # An example of one keyword, such as Job(scratch="10G"), may leave out the rest.
    (real.bind_partial if keywords else real.bind)(*call.args, **keywords)


def attributes():
    """A case for each dotted name in the manual, and each name that heads a row about a class."""
    for page in PAGES:
        for heading, text in sections(page.read_text(encoding="utf-8")):
            owners = OWNERS.get((page.name, heading), [])
            names = [s for s in spans(text) if "." in s and s.partition(".")[0] in VARIABLES]
            names += spans(" ".join(cells[0] for cells in rows(text))) if owners else []
            for name in dict.fromkeys(names):
                if re.fullmatch(r"[\w.]+", name) and not NOT_PYTHON.search(name):
                    yield pytest.param(name, owners, id=f"{page.name}: {name}")


@pytest.mark.parametrize(("name", "owners"), list(attributes()))
def test_an_attribute_exists(name, owners):
    look_up(name, owners)  # it fails the test if there is none


def test_the_table_of_a_jobs_fields_is_whole():
    table = dict(sections(text_of("python.md")))["Job"].partition("| Field")[2].partition("\n\n")[0]
    listed = spans(" ".join(cells[0] for cells in rows(f"{table}\n")))
    assert set(listed) == set(Job.model_fields)
