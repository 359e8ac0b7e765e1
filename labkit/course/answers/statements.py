"""Split a cell into statements, and find the names that each defines and uses. Nothing is run."""

import __future__

import ast
import dis
import functools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType

from labkit.course.answers import ipython_syntax

NO_LITERAL = object()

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
    modules: frozenset[str]  # those that it imports, even inside a function
    is_import: bool
    is_definition: bool  # of a function or a class
    only_defines: bool  # running it calls nothing: an import, a literal or a plain `def`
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
    file: tuple[str, str] | None = None  # the name and the text, if the cell is `%%writefile`


def parse_cell(source: str) -> Parsed:
    """Split a cell's source into statements, as IPython reads it.

    Short cells are cached, because most are the lesson's own and the same for every student.
    """
    return _parse_cell(source) if len(source) < 3000 else _parse_cell.__wrapped__(source)


@functools.lru_cache(maxsize=512)
def _parse_cell(source: str) -> Parsed:
    with warnings.catch_warnings(action="ignore"):
        nodes, error = _parse(source)
        if (body := ipython_syntax.watched_cell(nodes)) is not None:
            nodes, error = _parse(body)
        statements = []
        for node in nodes:
            try:
                statements.append(_describe(node))
            except _NOT_PYTHON as problem:  # such as a `return` outside its function
                error = error or _in_words(problem)
    return Parsed(tuple(statements), error, ipython_syntax.written_file(nodes))


def _parse(source: str) -> tuple[list[ast.stmt], str]:
    python = ipython_syntax.as_python(source)
    try:
        tree = ast.parse(python)
        return (
            ipython_syntax.WithoutStopwatches().visit(tree) if "%time" in source else tree
        ).body, ""
    except _NOT_PYTHON as error:
        return _before(python, getattr(error, "lineno", None) or 1), _in_words(error)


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
        modules=frozenset(_imported(node)),
        is_import=is_import,
        is_definition=is_definition,
        only_defines=is_import or _literal(node) is not NO_LITERAL or _is_plain_function(node),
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


def _imported(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module or ""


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


def _is_plain_function(node: ast.stmt) -> bool:
    """Say whether this is a `def` with no decorator, no call among its defaults, and no magic."""
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return False
    calls_now = any(isinstance(part, ast.Call) for part in ast.walk(node.args))
    return not calls_now and "get_ipython" not in ast.unparse(node)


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
