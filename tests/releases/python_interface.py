"""Describe labkit's Python interface as plain data, and find what a later version has broken.

A description starts at the public names, and follows type hints to the classes of their results.
A class is known only by the way to it, so a result's class may move or get another name.
"""

import ast
import functools
import importlib
import inspect
import pkgutil
import re
import sys
import tempfile
import textwrap
import typing
from pathlib import Path

from pydantic import BaseModel

import labkit

MODULES = ("labkit", "labkit.exercises", "labkit.ladder", "labkit.montecarlo", "labkit.practice")
SITE = "labkit.connect().site"
# These take or give labkit's private types, so only their existence is promised.
PRIVATE_CONSTRUCTORS = {"labkit.SubmittedJob", "labkit.exercises.StudentFunction"}
PRIVATE_RESULTS = {"Cluster.scheduler", "Cluster.watcher", "OwnExercise.exercise"}
# The dashboard and the map are not exported, and the manual does not mention these methods.
WIDGET_INSIDES = {"complain", "expects_changes", "in_background", "receive", "say"}


def public_names():
    """List the dotted names that labkit exports, its errors included."""
    names = [f"{m}.{name}" for m in MODULES for name in pkgutil.resolve_name(m).__all__]
    errors = inspect.getmembers(pkgutil.resolve_name("labkit.errors"), inspect.isclass)
    names += [f"labkit.errors.{name}" for name, _ in errors if not name.startswith("_")]
    return [*names, SITE]


def describe(names):
    """Describe each of these names that exists, and every class that can be reached from them."""
    classes, described = {}, {}
    for name in names:
        try:
            thing = _site_class() if name == SITE else pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            continue
        described[name] = _describe_name(name, thing, classes)
    return {"names": described, "classes": dict(sorted(classes.items()))}


def _site_class():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "plain.toml"
        file.write_text("version = 1\n")
        return type(labkit.connect(file).site)


def _describe_name(name, thing, classes):
    if inspect.isclass(thing):
        found = {"gives": [_add_class(thing, classes)]}
        if name != SITE and name not in PRIVATE_CONSTRUCTORS:
            found["parameters"] = parameters_of(thing.__init__)[1:]
        return found
    if isinstance(thing, tuple | list):
        return {"contains": list(thing)}
    # A CUDA function keeps its Python source in `py_func`, or in `fn` under the simulator.
    thing = getattr(thing, "py_func", None) or getattr(thing, "fn", thing)
    if not callable(thing):
        return {}
    return {"parameters": parameters_of(thing), "gives": _results(thing, classes)}


def parameters_of(function):
    return [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": _default(each.default)})
        for each in inspect.signature(function).parameters.values()
    ]


def _default(value):
    """Write a default value as text that does not depend on where its class is defined."""
    if isinstance(value, BaseModel):
        return "a table of defaults"  # its own fields are described with its class
    return value.__name__ if callable(value) else repr(value)


def _add_class(cls, classes):
    """Describe a class in `classes`, unless it is there already, and return its key."""
    key = f"{cls.__module__}.{cls.__qualname__}"
    if key not in classes:
        classes[key] = {}  # first, because a method may give its own class
        attributes = dict(_attributes(cls, classes))
        classes[key] = {"is_a": _promised_bases(cls), "attributes": attributes}
    return key


def _promised_bases(cls):
    """Name the bases that `except` can catch, and those that bring methods from a library."""
    return [
        base.__name__
        for base in cls.__mro__[1:-1]
        if issubclass(cls, BaseException) or not _is_ours(base)
    ]


def _attributes(cls, classes):
    for name, (owner, member) in sorted(_members(cls).items()):
        if _is_public(cls, name):
            private = f"{cls.__name__}.{name}" in PRIVATE_RESULTS
            found = _describe_member(owner, member, {} if private else classes)
            if _gives_itself(member):
                found["gives"] = [_add_class(cls, classes)]
            yield name, found | _field_default(cls, name) | ({"gives": []} if private else {})


def _gives_itself(member):
    hint = inspect.isfunction(member) and inspect.signature(member).return_annotation
    return hint in (typing.Self, "Self")


def _is_public(cls, name):
    if name in ("__bool__", "__getitem__", "__iter__", "__len__", "_repr_mimebundle_"):
        return True
    is_widget_inside = name in WIDGET_INSIDES and hasattr(cls, "refresh")
    return not (name.startswith(("_", "model_")) or is_widget_inside)


def _members(cls):
    """Map each attribute to the class that defines it, and to its function or its type hint."""
    members = {}
    for owner in filter(_is_ours, reversed(cls.__mro__)):
        found = dict.fromkeys(vars(owner)) | _instance_attributes(owner)
        found |= inspect.get_annotations(owner)
        found |= {
            name: value for name, value in [*vars(owner).items()] if hasattr(value, "__get__")
        }
        members |= {name: (owner, member) for name, member in found.items()}
    return members


def _instance_attributes(cls):
    """Read the `self.name = ...` lines of a class, since only its instances have those names."""
    nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls)))))
    hints = {n.target: ast.unparse(n.annotation) for n in nodes if isinstance(n, ast.AnnAssign)}
    found = {}
    for node in nodes:
        is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_stored and ast.unparse(node.value) == "self":
            found[node.attr] = found.get(node.attr) or hints.get(node)
    return found


def _describe_member(owner, member, classes):
    if inspect.isfunction(member):
        return {"parameters": parameters_of(member)[1:], "gives": _results(member, classes)}
    if isinstance(member, classmethod | staticmethod):
        method = member.__get__(None, owner)
        return {"parameters": parameters_of(method), "gives": _results(method, classes)}
    if getter := getattr(member, "fget", None) or getattr(member, "func", None):
        return {"gives": _results(getter, classes)}
    return {"gives": [_add_class(each, classes) for each in _classes_in(member, owner.__module__)]}


def _field_default(cls, name):
    if issubclass(cls, BaseModel) and name in cls.model_fields:
        field = cls.model_fields[name]
        if not field.is_required():
            return {"default": _default(field.get_default(call_default_factory=True))}
    return {}


def _results(function, classes):
    hint = inspect.signature(function).return_annotation
    return [_add_class(each, classes) for each in _classes_in(hint, function.__module__)]


def _classes_in(hint, module):
    """List labkit's own classes in a type hint, such as `list[Status]` or `"Job | None"`."""
    if isinstance(hint, typing.ForwardRef):
        hint = hint.__forward_arg__
    if isinstance(hint, str):
        named = [_look_up(word, module) for word in re.findall(r"[\w.]+", hint)]
        return [each for each in named if _is_ours(each)]
    if typing.get_origin(hint) is typing.Literal:
        return []
    if arguments := typing.get_args(hint):
        return [each for argument in arguments for each in _classes_in(argument, module)]
    return [hint] if _is_ours(hint) else []


def _look_up(dotted, module):
    found = sys.modules[_imported_for_hints(module).get(dotted, module)]
    for word in dotted.split("."):
        found = getattr(found, word, None)
    return found


@functools.cache
def _imported_for_hints(module):
    """Load what a module imports only under `if TYPE_CHECKING`, and say where each name is."""
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    blocks = [
        n for n in tree.body if isinstance(n, ast.If) and "TYPE_CHECKING" in ast.unparse(n.test)
    ]
    imports = [n for block in blocks for n in block.body if isinstance(n, ast.ImportFrom)]
    ours = [n for n in imports if n.module.startswith("labkit")]
    return {a.name: importlib.import_module(n.module).__name__ for n in ours for a in n.names}


def _is_ours(thing):
    return inspect.isclass(thing) and thing.__module__.split(".")[0] == "labkit"


def breaks(old, new):
    """List, in words, each thing in the description `old` that would fail with `new`."""
    found, compared = [], set()
    pending = [(name, entry, new["names"].get(name)) for name, entry in old["names"].items()]
    for path, was, now in pending:  # the list grows as classes are reached
        found += _entry_breaks(path, was, now)
        for pair in zip(was.get("gives", []), (now or {}).get("gives", []), strict=False):
            if pair not in compared:
                compared.add(pair)
                before, after = old["classes"][pair[0]], new["classes"][pair[1]]
                lost = [base for base in before["is_a"] if base not in after["is_a"]]
                found += [f"{path} is no longer a {base}" for base in lost]
                pending += [
                    (f"{path}.{name}", entry, after["attributes"].get(name))
                    for name, entry in before["attributes"].items()
                ]
    return found


def _entry_breaks(path, was, now):
    if now is None:
        yield f"{path} is gone"
        return
    if "parameters" in was and "parameters" not in now:
        yield f"{path} can no longer be called"
    elif "parameters" in was:
        yield from (f"{path}: {why}" for why in call_breaks(was["parameters"], now["parameters"]))
    if len(was.get("gives", [])) > len(now.get("gives", [])):
        yield f"{path} has no type hint that leads to {was['gives'][-1]}"
    if "default" in was and was["default"] != now.get("default"):
        yield f"{path} defaulted to {was['default']}, and now to {now.get('default')}"
    for item in was.get("contains", []):
        if item not in now.get("contains", []):
            yield f"{path} no longer has {item!r}"


def call_breaks(old, new):
    """Say why some call that suited the parameters `old` would fail, or differ, with `new`."""
    matched = []
    for place, was in enumerate(old):
        if (now := _successor(place, was, new)) is None:
            yield f"{was['name']} can no longer be given as before"
            continue
        matched.append(now)
        if "default" in was and was["default"] != now.get("default"):
            yield f"{was['name']} defaulted to {was['default']}, and now to {now.get('default')}"
    for now in new:
        if now not in matched and "default" not in now and not now["kind"].startswith("VAR_"):
            yield f"{now['name']} is new, and has no default"


def _successor(place, was, new):
    """Find the new parameter that receives an old one's argument, however it was passed."""
    if was["kind"] == "VAR_KEYWORD":
        return next((now for now in new if now["kind"] == "VAR_KEYWORD"), None)
    if was["kind"] == "KEYWORD_ONLY":
        by_name = [now for now in new if now["kind"] in ("KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD")]
        return next((now for now in by_name if now["name"] == was["name"]), None)
    if place >= len(new):
        return None
    now = new[place]
    if was["kind"] == "POSITIONAL_ONLY":
        return now if now["kind"].startswith("POSITIONAL") else None
    same_name = was["kind"] == "VAR_POSITIONAL" or now["name"] == was["name"]
    return now if same_name and now["kind"] == was["kind"] else None
