"""Turn a cell into Python with IPython's own transformer, and read the magics that it finds.

The transformer writes a magic as a call. `%time f()` becomes
`get_ipython().run_line_magic("time", "f()")`.
"""

import ast
import re
from contextlib import suppress

from IPython.core.inputtransformer2 import TransformerManager

MOST_LINES_READ = 10_000  # for one cell

_WATCHERS = ("time", "capture", "prun")  # these only observe the Python that they are given
_PLAIN_FILE_NAME = re.compile(r"\w[\w.-]{0,99}")


class _Transformer(TransformerManager):
    """IPython's transformer, with a lower limit on the magics in a long cell.

    It reads the whole cell again for each magic, so its own limit of 500 can take minutes.
    """

    def do_token_transforms(self, lines: list[str]) -> list[str]:
        for _ in range(MOST_LINES_READ // (len(lines) + 1) + 1):
            changed, lines = self.do_one_token_transform(lines)  # type: ignore[no-untyped-call]
            if not changed:
                break
        return lines


def as_python(source: str) -> str:
    """Return the Python that IPython would run for a cell.

    A cell that IPython cannot read comes back as it is, so that Python can name the faulty line.
    """
    try:
        return _Transformer().transform_cell(source)  # type: ignore[no-untyped-call]
    except Exception:  # IPython too treats any error here as the cell's
        return source


def _magic_in(node: ast.AST) -> list[str]:
    """Return a magic's name, its line and, for a cell magic, its body. Other code gives []."""
    match node:
        case ast.Call(
            ast.Attribute(ast.Call(ast.Name("get_ipython")), "run_line_magic" | "run_cell_magic"),
            arguments,
        ) if all(isinstance(each, ast.Constant) for each in arguments):
            return [str(ast.literal_eval(each)) for each in arguments]
    return []


def watched_cell(statements: list[ast.stmt]) -> str | None:
    """Return the body of a cell that begins with `%%time` or the like, or else None."""
    match _cell_magic(statements):
        case [name, _, body] if name in _WATCHERS:
            return body
    return None


def written_file(statements: list[ast.stmt]) -> tuple[str, str] | None:
    """Return the name and text of the file that a `%%writefile` cell writes, if it has no flags."""
    match _cell_magic(statements):
        case ["writefile", name, body] if _PLAIN_FILE_NAME.fullmatch(name.strip()):
            return name.strip(), body
    return None


def _cell_magic(statements: list[ast.stmt]) -> list[str]:
    match statements:
        case [ast.Expr(value)]:
            return _magic_in(value)
    return []


class WithoutStopwatches(ast.NodeTransformer):
    """Replaces each `%time` by the code that it times, so that the names in that code are seen."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        """Unwrap `%time total = f()`."""
        return self._timed(node.value) or node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        """Unwrap `total = %time f()`."""
        match self._timed(node.value):
            case [ast.Expr(value)]:
                node.value = value
        return node

    def _timed(self, node: ast.expr) -> list[ast.stmt]:
        match _magic_in(node):
            case ["time", line]:
                with suppress(SyntaxError, ValueError):
                    return ast.parse(line.strip()).body
        return []
