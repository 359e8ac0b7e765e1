"""Read the manual: its pages, code blocks, spans of code and tables."""

import re

import pytest

from tests.commands import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text(encoding="utf-8"))


def bash_lines(page):
    """The lines of the page's bash blocks, without their comments."""
    lines = (line for block in blocks(page, "bash") for line in block.splitlines())
    return [line.partition("  #")[0].strip() for line in lines]


def without_blocks(text):
    return re.sub(r"(?s)```.*?```", "", text)


def spans(text):
    """What stands between backticks, outside the code blocks."""
    return [" ".join(span.split()) for span in re.findall("`([^`]+)`", without_blocks(text))]


def sections(text):
    """Each heading, with the text under it."""
    _, *parts = re.split(r"(?m)^#+ (.*)\n", without_blocks(text))
    return list(zip(parts[::2], parts[1::2], strict=True))


def rows(text):
    """The cells of each row in the text's tables, without the tables' headings."""
    bodies = re.findall(r"(?m)^\| ---.*\n((?:\|.*\n)+)", text)
    lines = (line for body in bodies for line in body.splitlines())
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]
