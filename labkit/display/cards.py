"""Build the HTML cards that show jobs, advice and exercise results in a notebook.

Text that a user or a job wrote is escaped, so that the browser never takes it for HTML.
"""

import re
from collections.abc import Sequence
from html import escape

from labkit.model.records import FAILED_STATES
from labkit.text import printable

GREEN, RED, BLUE, GREY, AMBER = "#2e8540", "#d32f2f", "#1976d2", "#888888", "#c77700"

_PRE = (
    "margin:4px 0; padding:0; line-height:1.35; background:none; font-family:monospace; "
    "white-space:pre-wrap; word-break:normal; overflow-wrap:anywhere"
)


def text_colour(colour: str) -> str:
    """A colour mixed with the page's own text colour, so that it is legible in either theme."""
    return f"color-mix(in srgb, {colour} 60%, currentColor)"


def preformatted(text: str) -> str:
    """Show text in a fixed-width font, with its line breaks kept."""
    return f'<pre style="{_PRE}">{escape(printable(text.rstrip()))}</pre>'


def script_html(script: str) -> str:
    """Show a batch script, with its comments faded so that the directives stand out.

    A comment that wraps goes on under its own start, or its rest would look like a command.
    """
    lines = []
    for line in script.rstrip().split("\n"):
        comment = re.search(r"(^|\s)# ", line)
        cut = comment.start() if comment else len(line)
        indent = f"min({min(comment.end(), 36) if comment else 4}ch, 40vw)"
        hanging = f"padding-left:{indent}; text-indent:calc(-1 * {indent}); box-sizing:border-box"
        lines.append(
            f'<span style="display:inline-block; width:100%; {hanging}">{escape(line[:cut])}'
            f'<i style="opacity:.65">{escape(line[cut:])}</i></span>'
        )
    text = "\n".join(lines)
    return f'<pre style="{_PRE}">{text}</pre>'


def card(colour: str, *parts: str) -> str:
    """Put parts in a box with a coloured left edge. The parts are HTML, and are not escaped."""
    # The two classes stop JupyterLab from reading text between dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" '
        f'style="border-left:4px solid {colour}; padding:2px 12px; margin:4px 0; line-height:1.5">'
        f"{''.join(parts)}</div>"
    )


def text_card(colour: str, text: str) -> str:
    """Show a plain message, such as an error's, in a card."""
    return card(colour, preformatted(text))


def state_colour(state: str) -> str:
    if state in FAILED_STATES:
        return AMBER if state == "CANCELLED" else RED
    return {"COMPLETED": GREEN, "PENDING": GREY}.get(state, BLUE)


def progress_card(sbatch_line: str, state: str, summary: str, output: str) -> str:
    """Show the command that submitted a job, a summary of its state, and its output."""
    return card(
        state_colour(state),
        preformatted(f"$ {sbatch_line}"),
        f"<b>{escape(summary)}</b>",
        preformatted(output),
    )


def job_card(script: str, sbatch_line: str, state: str, summary: str, output: str) -> str:
    """Show a job's script, which the reader can fold away, above its progress card."""
    folded = f"<details open><summary>The script</summary>{script_html(script)}</details>"
    return card(GREY, folded) + progress_card(sbatch_line, state, summary, output)


def verdict_card(outcome: str, headline: str, message: str, hint: str) -> str:
    """Show the result of checking an exercise, with its hint folded away."""
    colour = {"passed": GREEN, "written": BLUE, "partly": AMBER, "wrong": RED}.get(outcome, GREY)
    folded = f"<details><summary>Hint</summary>{with_code(hint)}</details>" if hint else ""
    return card(colour, f"<b>{escape(headline)}</b> {with_code(message)}", folded)


def with_code(text: str) -> str:
    """Escape text for HTML, and show whatever is between backticks as code.

    Lines between two lines of three backticks, such as a compiler's, keep their layout.
    """

    def code(found: re.Match[str]) -> str:
        if found[2]:
            return f"<code>{found[2]}</code>"
        return f'\n<code style="display:block; {_PRE}">{found[1]}</code>'

    return re.sub(r"(?s)\n```\n(.*?)\n```|`([^`]+)`", code, escape(text))


def advice_card(colour: str, heading: str, message: str, evidence: str, fix: str) -> str:
    """Show what happened, the line that proves it, and what to type next."""
    return card(
        colour,
        f"<div><b>{escape(heading)}</b> {with_code(message)}</div>",
        preformatted(evidence) if evidence else "",
        f"<div><b>Fix:</b> {with_code(fix)}</div>" if fix else "",
    )


def spoken(words: str) -> str:
    """Make an invisible message that a screen reader announces as soon as it appears."""
    style = "position:absolute; width:1px; height:1px; overflow:hidden; clip-path:inset(50%)"
    return f'<div role="alert" style="{style}">{escape(words)}</div>'


def commands_run(commands: Sequence[str]) -> str:
    """Show the commands that labkit ran, in small faded type."""
    lines = "\n".join(f"$ {command}" for command in commands)
    return f'<div style="opacity:.7; font-size:90%">{preformatted(lines)}</div>' if lines else ""


def bar(share: float | None, width: int) -> str:
    """Draw a bar that is `width` pixels wide and filled to `share`. None draws a dashed outline.

    Screen readers skip the bar, so the words beside it must give the same information.
    """
    filled = f"width:{min(share or 0, 1):.1%}; background:{RED if (share or 0) > 1 else BLUE}"
    return (
        f'<span aria-hidden="true" style="display:inline-block; flex:none; width:{width}px; '
        f'height:12px; border:1px {"dashed" if share is None else "solid"} {GREY}">'
        f'<span style="display:block; height:12px; {filled}"></span></span>'
    )


def labelled_bar(label: str, share: float | None, words: str, width: int = 220) -> str:
    """Draw a bar with a label on its left and words on its right."""
    return (
        '<div style="display:flex; align-items:center; gap:8px">'
        f'<span style="flex:none; width:56px">{escape(label)}</span>{bar(share, width)}'
        f"<span>{escape(words)}</span></div>"
    )


class Shown:
    """The base class of results that a notebook shows as a card, and that `print` shows as text."""

    def html(self) -> str:
        raise NotImplementedError

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": str(self), "text/html": self.html()}
