"""Jobs and verdicts as HTML. Whatever a user or a job wrote is escaped, and so stays text."""

import re
from html import escape

GREEN, RED, BLUE, GREY = "#2e8540", "#d32f2f", "#1976d2", "#888888"

_PRE = (
    "margin:4px 0; padding:0; line-height:1.35; background:none; font-family:monospace; "
    "white-space:pre-wrap; word-break:normal; overflow-wrap:anywhere"
)


def preformatted(text: str) -> str:
    return f'<pre style="{_PRE}">{escape(text.rstrip())}</pre>'


def script_html(script: str) -> str:
    """A batch script, with its comments faded so that the directives stand out."""
    lines = []
    for line in script.rstrip().split("\n"):
        comment = re.search(r"(^|\s)# ", line)
        cut = comment.start() if comment else len(line)
        lines.append(f'{escape(line[:cut])}<span style="opacity:.65">{escape(line[cut:])}</span>')
    text = "\n".join(lines)
    return f'<pre style="{_PRE}">{text}</pre>'


def card(colour: str, *parts: str) -> str:
    # The two classes stop JupyterLab from reading text between dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" '
        f'style="border-left:4px solid {colour}; padding:2px 12px">{"".join(parts)}</div>'
    )


def progress_card(sbatch_line: str, state: str, summary: str, output: str) -> str:
    colours = {"COMPLETED": GREEN, "PENDING": GREY, "RUNNING": BLUE, "COMPLETING": BLUE}
    return card(
        colours.get(state, RED),
        preformatted(f"$ {sbatch_line}"),
        f"<b>{escape(summary)}</b>",
        preformatted(output),
    )


def job_card(script: str, sbatch_line: str, state: str, summary: str, output: str) -> str:
    folded = f"<details open><summary>The script</summary>{script_html(script)}</details>"
    return card(GREY, folded) + progress_card(sbatch_line, state, summary, output)


def verdict_card(outcome: str, headline: str, message: str, hint: str) -> str:
    colour = {"passed": GREEN, "written": BLUE, "wrong": RED}.get(outcome, GREY)
    folded = f"<details><summary>Hint</summary>{_with_code(hint)}</details>" if hint else ""
    return card(colour, f"<b>{escape(headline)}</b> {_with_code(message)}", folded)


def _with_code(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
