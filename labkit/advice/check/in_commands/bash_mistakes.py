"""Find the typing mistakes that bash accepts, but reads differently from what was meant."""

import re
from collections.abc import Iterator

from labkit.advice.check.findings import Finding, warning
from labkit.bash import Command
from labkit.text import DASHES, QUOTES, SPACES, quoted

_PASTED = re.compile(rf"""-?[{DASHES}]|[^'"]*[{QUOTES}{SPACES}]""")
_LOST_ITS_HASH = re.compile(r"[$!%@*#]?(SBATCH|PBS)")
_BASH_PROGRAMS = "source [[ declare typeset let shopt pushd popd mapfile readarray select function"
# What only bash knows, as it looks in a word that has no single quotes.
_BASH_WORDS = re.compile(
    r"&>>?$|<<<$|[<>]\(|\(\(|\w+\+=|\w+\[[^]]*\]="
    r"|.*?\$\{(\w+(\[|/|\^|,|:[0-9 $])|!)|.*?\$\{?(BASH_SOURCE|RANDOM|SECONDS)\b"
    r"|[^\"]*?\{\w+\.\.\w+(\.\.\w+)?\}"
)


def bash_mistakes(commands: list[Command]) -> Iterator[Finding]:
    """Find wrong spaces, pasted characters, stray options and Python."""
    is_at_top, follows_a_break = True, False
    for command in commands:
        is_option = bool(re.match(r"--?[A-Za-z]", command.words[0])) and not command.is_substituted
        if is_option or _LOST_ITS_HASH.fullmatch(command.program):
            if not follows_a_break:  # which has been reported, and is the cause
                yield _stray_option(command, is_directive=is_at_top or not is_option)
            continue
        is_at_top, follows_a_break = False, any(_backslash(command))
        for rule in (_pasted, _assignments, _backslash, _tests, _quoted_home, _python, _csh):
            yield from rule(command)


def _stray_option(command: Command, is_directive: bool) -> Finding:
    if is_directive:
        message = "This is run as a command, and fails. It is no directive, and ends those above."
        fix = "Start the line with exactly #SBATCH or #PBS, and keep the option on that same line."
        return warning(command.line, "ignored-directive", message, fix)
    message = f"{quoted(command.words[0])} starts a line, so it is run as a command, and fails."
    fix = "End the line above with \\, with no comment or blank line between them."
    return warning(command.line, "stray-option", message, fix)


def _pasted(command: Command) -> Iterator[Finding]:
    word = next((w for w in command.words if not w.isascii() and _PASTED.match(w)), None)
    if word and not command.only_prints:
        message = f"{quoted(word)} has a pasted dash, quote or space, which bash does not know."
        yield warning(command.line, "pasted-character", message, "Type it again by hand.")


def _assignments(command: Command) -> Iterator[Finding]:
    words = command.arguments if command.program == "export" else command.words
    start = " ".join(words[:3])
    spaced = re.match(r"""([A-Za-z_]\w*)(?: =(?!=)|= (?=[0-9"']|[/~$]\S*$))""", start)
    if (
        spaced
        and not (command.only_prints or command.has_array)
        and spaced[1] not in ("IFS", "test", "grep", "tr")
    ):
        message = f"With a space beside =, bash does not set {spaced[1]}."
        yield warning(command.line, "spaced-assignment", message, f"Write {spaced[1]}=VALUE.")
    elif found := re.match(r"\$(\w+) ?=", command.text):
        message = f"With $ before its name, bash does not set {found[1]}."
        yield warning(command.line, "spaced-assignment", message, f"Write {found[1]}=VALUE.")


def _backslash(command: Command) -> Iterator[Finding]:
    if re.fullmatch(r"\\[ \t]", command.words[-1]) or any(w[:3] == "\\ #" for w in command.words):
        message = "A space follows a \\ at a line's end, so the command stops there."
        fix = "Delete that space, and any comment after it."
        yield warning(command.line, "space-after-backslash", message, fix)


def _tests(command: Command) -> Iterator[Finding]:
    words = command.arguments
    opens = re.match(r"""(?:(?:if|elif|while|until|!) )*\[\[?[$"!-]""", command.text)
    closes = command.program == "[" and words and re.fullmatch(r".*[^]]\]", words[-1])
    is_one_word = command.program in ("[", "[[") and len(words) == 2
    if (
        opens
        or closes
        or (is_one_word and re.match(r"""("[^"]*"|\$\w+|\$\{\w+\})[=!]?=""", words[0]))
    ):
        message = "A space is missing in this test, so it fails or is always true."
        fix = 'Put spaces inside the brackets and around =, as in [ "$a" = b ].'
        yield warning(command.line, "shell-syntax", message, fix)
    elif command.program in ("[", "[[") and re.match(r'-[zn] "?\w+"? \]', " ".join(words)):
        message = f"This tests the word {words[1][:50]} itself, so its answer is always the same."
        yield warning(command.line, "shell-syntax", message, "Put $ before the variable's name.")


def _quoted_home(command: Command) -> Iterator[Finding]:
    is_read_by_bash = command.program in ("cd", "source", ".", "mkdir", "cp", "mv")
    if is_read_by_bash and any(re.match("""["']~/""", word) for word in command.arguments):
        message = "Inside quotes, ~ is not your home folder, but a folder called ~."
        yield warning(command.line, "unexpanded-variable", message, 'Write "$HOME/...".')


def _python(command: Command) -> Iterator[Finding]:
    if re.fullmatch(r"import \w+(\.\w+)* as \w+|import \w+|from \S+ import .*", command.text):
        message = "This line is Python, but the script is run by the shell."
        fix = "Keep the code in a file such as pi.py, and write `python pi.py` here."
        yield warning(command.line, "python-run-by-shell", message, fix)


def _csh(command: Command) -> Iterator[Finding]:
    sources_csh = command.program in ("source", ".") and re.search(r"\.csh['\"]?$", command.text)
    if sources_csh or command.program == "setenv":
        message = "This is for csh, another shell, and bash cannot run it."
        fix = "Write `export NAME=VALUE`, and source the file that ends in .sh."
        yield warning(command.line, "shell-syntax", message, fix)


def bash_under_sh(commands: list[Command]) -> Iterator[Finding]:
    """For a script that starts with #!/bin/sh: report the first thing in it that needs bash."""
    for command in commands:
        if what := _needs_bash(command):
            message = f"{quoted(what)} needs bash. The first line asks for sh, which on Debian "
            message += "and Ubuntu is a smaller shell."
            yield warning(command.line, "bash-under-sh", message, "Make it #!/bin/bash.")
            return


def _needs_bash(command: Command) -> str | None:
    if {command.program, command.words[0]} & set(_BASH_PROGRAMS.split()):
        return "function" if command.words[0] == "function" else command.program
    if command.program == "set" and "pipefail" in command.arguments:
        return "pipefail"
    if command.program == "[" and "==" in command.arguments:
        return "=="
    if command.has_array:
        return f"{command.words[0]}(...)"
    return next(
        (word for word in command.words if "'" not in word and _BASH_WORDS.match(word)), None
    )
