"""Find what is left of the template or the guide from which a script was copied."""

import re
from collections.abc import Iterator
from dataclasses import replace

from labkit.advice.check.findings import Finding, note, warning
from labkit.bash import Command
from labkit.model.script import Script
from labkit.text import quoted

_NAME = r"[A-Za-z][\w .-]{0,50}"
_OF_A_TEMPLATE = rf"(?<!\$)\{{\{{ *{_NAME}\}}\}}|\b__[A-Z][A-Z_]{{1,50}}__\b"
_IN_A_DIRECTIVE = re.compile(
    rf"{_OF_A_TEMPLATE}|<[^<>]{{1,50}}>|(?<!\$)\{{{_NAME}\}}|@[A-Z_]{{3,50}}@|%[A-Z_]{{3,50}}%"
    r"|(?<=[\s=])\[[A-Za-z][A-Za-z _-]{1,50}\]"
)
# In a command, braces and < > have other meanings, so only the clearest forms count.
_IN_A_COMMAND = re.compile(
    rf"{_OF_A_TEMPLATE}|^\{{[A-Za-z_]\w{{1,50}}\}}(?!\S)|(?<==)\{{[A-Za-z_]\w{{1,50}}\}}$"
    r"|< [A-Za-z][\w -]{0,50} >$|(?<=[/=] )< [A-Za-z][\w -]{0,50} >"
    r"|< (?i:your|my[ _-]|insert|path)[\w /-]{0,50} >"
)
_EXAMPLE = re.compile(r"(?i)\byour|^x{3,}$|^change_?me$|/path/to/")
_OF_THE_SITE = ("account", "partition", "qos", "reservation", "output", "error", "chdir")
_FIX = "Put your own value in its place, without the brackets."


def with_placeholders(script: Script, lines: list[str], found: list[Finding]) -> list[Finding]:
    """Add the placeholders in the directives. Each replaces what else was found on its line.

    The other findings are only symptoms, but if one is an error, the placeholder is too.
    """
    errors = {finding.line: finding for finding in found if finding.severity == "error"}
    free_text = {o.line for o in script.directives if o.name in ("wrap", "comment", "extra")}
    placeholders = {}
    for number in sorted(({option.line for option in script.directives} | {*errors}) - free_text):
        directive = re.match("#(?:SBATCH|PBS)([^#]*)", lines[number - 1])
        if directive and (blank := _IN_A_DIRECTIVE.search(directive[1])):
            placeholders[number] = _placeholder(number, blank[0], errors.get(number))
    found = [*found, *_example_values(script)]
    return [*placeholders.values(), *(each for each in found if each.line not in placeholders)]


def _placeholder(line: int, text: str, error: Finding | None = None) -> Finding:
    finding = warning(line, "unfilled-placeholder", f"{quoted(text)} is still a placeholder.", _FIX)
    if error is None:
        return finding
    code = finding.code if error.code == "stray-word" else error.code
    return replace(finding, severity="error", code=code)


def _example_values(script: Script) -> Iterator[Finding]:
    for name in (*_OF_THE_SITE, "mail-user"):
        if _EXAMPLE.search(value := script.options.get(name, "")):
            kind = note if name == "mail-user" else warning  # the job runs all the same
            message = f"{quoted(value)} looks like the example of a guide."
            yield kind(script.line_of(name), "example-value", message, "Put your own value there.")


def placeholders_in_commands(commands: list[Command]) -> Iterator[Finding]:
    """Find placeholders such as {{ input }} or <your file>, and paths such as /path/to/data."""
    for command in commands:
        if command.only_prints or command.program in ("sed", "awk", "perl", "grep", "parallel"):
            continue  # such a command may be the one that fills a template in
        text = " ".join(word for word in command.words if "'" not in word)
        if (blank := _IN_A_COMMAND.search(text)) and "--format" not in text:
            yield _placeholder(command.line, re.sub("^< (.*) >$", r"<\1>", blank[0]))
        elif "/path/to/" in text.lower():
            message = "/path/to/ is the example of a guide, and no real folder."
            yield warning(command.line, "example-value", message, "Put your own path there.")
