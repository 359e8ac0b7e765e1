"""The manual and the command line have the same commands and the same flags."""

import re
from itertools import takewhile

import pytest
import typer

from labkit.cli import app
from tests.commands import ROOT
from tests.manual import bash_lines, each_page, rows, sections, spans, text_of

REFERENCE = text_of("command-line.md")


def walk(command, name):
    yield name, command
    if is_group(command):
        context = command.context_class(command)
        for each in command.list_commands(context):
            yield from walk(command.get_command(context, each), f"{name} {each}")


def is_group(command):
    return hasattr(command, "list_commands")


COMMANDS = dict(walk(typer.main.get_command(app), "labkit"))


def options_of(command):
    """Each option, as the set of its spellings. --no-progress counts as an option of its own."""
    options = [each for each in command.params if each.param_type_name == "option"]
    return [set(names) for each in options for names in (each.opts, each.secondary_opts) if names]


def flags_of(command):
    """The flags that it takes. A command that reads some by itself names those in its help."""
    by_itself = command.context_settings.get("ignore_unknown_options")
    return {"--help"}.union(*options_of(command), flags_in(command.help) if by_itself else ())


def flags_in(text):
    text = re.sub(r"--\[no-\]([a-z-]+)", r"--\1 --no-\1", text)
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


SHARED = flags_in(dict(sections(REFERENCE))["Options that commands share"])


def name_in(typed):
    """The whole name of the command: `labkit`, and each word that follows the name of a group."""
    name, *words = typed.split()
    for word in takewhile(re.compile("[a-z][a-z-]*").fullmatch, words):
        if name in COMMANDS and is_group(COMMANDS[name]):
            name += f" {word}"
    return name


def commands_in_row(usage, meaning, json_keys):
    """Return the commands in a row of the reference, each with the flags that the row gives it.

    A bare word, as `down` after `labkit cluster up`, is another command of the same group.
    A span that starts with a bracket is for all the commands before it.
    """
    found = {}
    for span in spans(usage):
        if span.startswith("["):
            found = {name: flags | flags_in(span) for name, flags in found.items()}
            continue
        if not span.startswith("labkit "):
            span = f"{[*found][-1].rpartition(' ')[0]} {span}"
        found.setdefault(name_in(span), set()).update(flags_in(span))
    only = re.match("`([a-z]+)`:", json_keys)  # as in "`show`: the site's keys"
    for name, flags in found.items():
        if json_keys and (not only or name.endswith(f" {only[1]}")):
            flags.add("--json")
        for page in re.findall(r"\((\w+\.md)\) lists the other options", meaning):
            flags.update(flags_in(" ".join(spans(text_of(page)))))
    return found


def documented():
    table = rows(sections(REFERENCE)[0][1])
    return {name: flags for row in table for name, flags in commands_in_row(*row).items()}


def test_the_reference_lists_exactly_the_commands():
    assert set(documented()) == {name for name, each in COMMANDS.items() if not is_group(each)}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_gives_a_command_exactly_its_flags(name):
    own = documented().get(name, set())
    assert own - flags_of(COMMANDS[name]) == set(), "the command lacks these"
    lacking = [names for names in options_of(COMMANDS[name]) if not names & (own | SHARED)]
    assert lacking == [], "docs/command-line.md lacks these"


@each_page
def test_each_command_that_a_page_types_exists_with_its_flags(page):
    for line in [*spans(page.read_text(encoding="utf-8")), *bash_lines(page)]:
        for typed in re.findall(r"(?:^|\$\()(labkit [^)]*)", line):
            typed = typed.replace("labkit --debug ", "labkit ")
            assert name_in(typed) in COMMANDS, typed
            assert flags_in(typed) <= flags_of(COMMANDS[name_in(typed)]), typed


@each_page
def test_each_make_target_that_a_page_types_exists(page):
    targets = re.findall(r"(?m)^([a-z]+):", (ROOT / "Makefile").read_text(encoding="utf-8"))
    for line in [*spans(page.read_text(encoding="utf-8")), *bash_lines(page)]:
        if typed := re.match(r"make((?: [a-z]+)+)", line):
            assert set(typed[1].split()) <= set(targets), line


def test_each_shared_flag_belongs_to_some_command():
    assert set().union(*map(flags_of, COMMANDS.values())) >= SHARED
