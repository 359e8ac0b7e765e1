"""Split a cell into statements, and find the names that each defines and uses. Nothing is run."""

import __future__

import ast
import dis
import functools
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType

NO_LITERAL = object()

# Magics such as %%time only observe the Python that follows them, so that Python is kept.
_WATCHERS = re.compile(r"(?m)^%%(?:time|timeit|capture|prun)\b.*|(?<![^\n \t=])%time +")
_OTHER_LANGUAGE = re.compile(r"\s*%%\w")
# IPython's own transformer reads the whole cell again for each magic, which can take minutes.
_TEXT_OR_MAGIC = re.compile(
    r"(?m)(\"{3}|'{3})(?s:.*?)\1"
    r"|^(?P<indent>[ \t]*)(?:(?:\w+ *= *)?(?:%+[a-z]|![^=]|\?)(?:.*\\\n)*.*|[\w.]+\?+ *$)"
)
_CHANGING_METHODS = re.compile(
    "add|append|clear|extend|insert|pop|remove|reverse|setdefault|sort|update"
)
# What Python raises for text that it cannot compile. Deep nesting gives the last two.
_NOT_PYTHON = (SyntaxError, ValueError, MemoryError, RecursionError)


@dataclass(frozen=True)
class Statement:
    """One top-level Python statement of a cell, and what it does with names."""

    code: str
    binds: frozenset[str]  # the names that it defines; "*" for `from module import *`
    changes: frozenset[str]  # as `table[key] = value` changes `table`
    uses_now: frozenset[str]  # the names that it reads when it runs
    uses_later: frozenset[str]  # the names that its functions read when they are called
    is_import: bool
    is_definition: bool  # of a function or a class
    is_stub: bool  # a function with nothing in it yet
    literal: object  # the value in `name = [1, "two"]`, else NO_LITERAL

    @property
    def uses(self) -> frozenset[str]:
        """All the names that the statement reads, whether at once or inside a function."""
        return self.uses_now | self.uses_later


@dataclass(frozen=True)
class Parsed:
    """The statements of a cell, and its first syntax error if it has one."""

    statements: tuple[Statement, ...]  # as far as the first syntax error
    error: str = ""


def parse_cell(source: str) -> Parsed:
    """Split a cell's source into statements, leaving out IPython's magics.

    Short cells are cached, because most are the lesson's own and the same for every student.
    """
    return _parse_cell(source) if len(source) < 3000 else _parse_cell.__wrapped__(source)


@functools.lru_cache(maxsize=512)
def _parse_cell(source: str) -> Parsed:
    source = _WATCHERS.sub("", source)
    if _OTHER_LANGUAGE.match(source):
        return Parsed(())
    with warnings.catch_warnings(action="ignore"):
        nodes, error = _parse(source)
        statements = []
        for node in nodes:
            try:
                statements.append(_describe(node))
            except _NOT_PYTHON as problem:  # such as a `return` outside its function
                error = error or _in_words(problem)
    return Parsed(tuple(statements), error)


def _parse(source: str) -> tuple[list[ast.stmt], str]:
    try:
        return ast.parse(source).body, ""
    except _NOT_PYTHON:
        pass
    source = _TEXT_OR_MAGIC.sub(
        _without_magic, textwrap.dedent(re.sub(r"(?m)^(>>>|\.{3}) ", "", source))
    )
    try:
        return ast.parse(source).body, ""
    except _NOT_PYTHON as error:
        return _before(source, getattr(error, "lineno", None) or 1), _in_words(error)


def _without_magic(found: re.Match[str]) -> str:
    return found[0] if found["indent"] is None else f"{found['indent']}pass"


def _before(source: str, line: int) -> list[ast.stmt]:
    """Parse the complete statements above a line, so that a later error spoils no answer."""
    lines = source.split("\n")[:line]
    start = max((n for n, text in enumerate(lines) if text[:1].strip()), default=0)
    try:
        return ast.parse("\n".join(lines[:start])).body
    except _NOT_PYTHON:
        return []


def _in_words(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__} in line {error.lineno}: {error.msg}"
    return "Python cannot read it"


def _describe(node: ast.stmt) -> Statement:
    text = ast.unparse(node)
    flags = __future__.annotations.compiler_flag  # a name in an annotation is never needed
    code = compile(ast.Module([node], []), "<cell>", "exec", flags, dont_inherit=True)
    is_import = isinstance(node, ast.Import | ast.ImportFrom)
    is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
    star = {"*"} if is_import and text.endswith("*") else set()
    return Statement(
        text,
        binds=frozenset(_names(code, "STORE_NAME", "STORE_GLOBAL") | star),
        changes=frozenset(() if is_definition else _changed_names(node)),
        uses_now=frozenset(_names(code, "LOAD_NAME")),
        uses_later=frozenset(_names_inside(code)),
        is_import=is_import,
        is_definition=is_definition,
        is_stub=isinstance(node, ast.FunctionDef) and all(map(_does_nothing, node.body)),
        literal=_literal(node),
    )


def _names(code: CodeType, *operations: str) -> set[str]:
    return {step.argval for step in dis.get_instructions(code) if step.opname in operations}


def _names_inside(code: CodeType) -> Iterator[str]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner, "LOAD_GLOBAL", "LOAD_NAME")
            yield from _names_inside(inner)


def _changed_names(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if not isinstance(node, ast.Subscript | ast.Attribute):
            continue
        if isinstance(node.ctx, ast.Store) or _CHANGING_METHODS.fullmatch(
            getattr(node, "attr", "")
        ):
            owner = node.value
            while isinstance(owner, ast.Subscript | ast.Attribute):
                owner = owner.value
            if isinstance(owner, ast.Name):
                yield owner.id


def _does_nothing(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return ast.unparse(node).startswith(("pass", "raise NotImplementedError"))


def _literal(node: ast.stmt) -> object:
    match node:
        case ast.Assign(targets=[ast.Name()], value=value):
            try:
                return ast.literal_eval(value)
            except (ValueError, TypeError):
                pass
    return NO_LITERAL
