"""Lay out what Sphinx reads: the finished lessons, the manual, a front page and its settings."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import jinja2

from labkit.course.editions import Json, notebook_bytes, text_of
from labkit.files.folders import kit_folder

TEMPLATES = Path(__file__).parent / "templates"
FOR_STUDENTS = ("students", "install", "container", "troubleshooting", "slurm-and-pbs", "ssh")
FOR_INSTRUCTORS = ("instructors", "grading", "updates", "website", "classroom", "sites", "centres")

# A link to a file. One that follows a word is code, such as `kernel[2, 4](places)`.
_LINK = re.compile(r"(?<![!\w\])])\[([^]]+)\]\((?!\w+:|#)([^)#\s]+)[^)\s]*\)")


def write_sources(folder: Path, lessons: dict[str, Path], title: str) -> None:
    """Add all this to `folder`, which already has the files that students get."""
    given = set(folder.rglob("*"))
    for name, file in lessons.items():
        notebook = _described(json.loads(file.read_bytes()))
        for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"):
            cell["source"] = _without_loose_links(text_of(cell), folder, given)
        (folder / name).write_bytes(notebook_bytes(notebook))
    pages = _copy_the_manual(folder / "manual")
    groups = {
        "For students": [name for name in FOR_STUDENTS if name in pages],
        "For instructors": [name for name in FOR_INSTRUCTORS if name in pages],
        "Reference": [name for name in pages if name not in FOR_STUDENTS + FOR_INSTRUCTORS],
    }
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES))
    heading = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(title.split()))  # no Markdown
    values = {"title": title, "heading": heading, "styles": str(TEMPLATES / "course.css")}
    for name in ("index.md", "conf.py"):
        text = templates.get_template(f"{name}.j2").render(
            values, lessons=[*lessons], groups=groups
        )
        (folder / name).write_text(text, encoding="utf-8")


def _described(notebook: Json) -> Json:
    """Give each picture its alternative text. A figure's is the paragraph that follows it."""
    cells: list[Json] = notebook["cells"]
    for cell, after in zip(cells, [*cells[1:], {}], strict=True):
        words = text_of(after).partition("\n\n")[0].replace("*", "").replace("`", "")
        words = words if after.get("cell_type") == "markdown" else "The cell's figure."
        if any(each.get("metadata", {}).get("is_widget") for each in cell.get("outputs", [])):
            words = "A picture of this cell's widget. In JupyterLab it is live."
        cell["metadata"] = {"mystnb": {"image": {"alt": words}}} if "outputs" in cell else {}
    return notebook


def _copy_the_manual(folder: Path) -> list[str]:
    """Copy the pages that a handout has too, and return their names."""
    manual = kit_folder() / "docs"
    pages = sorted(manual.glob("*.md"))
    shutil.copytree(manual / "images", folder / "images", dirs_exist_ok=True)
    for page in pages:
        text = _without_loose_links(page.read_text(encoding="utf-8"), manual, set(pages))
        (folder / page.name).write_text(text, encoding="utf-8")
    return [page.stem for page in pages]


def _without_loose_links(text: str, start: Path, published: set[Path]) -> str:
    """Turn a link to any other file into plain text. It would be dead, or publish that file."""
    return _LINK.sub(
        lambda link: link[0] if start / unquote(link[2]) in published else link[1], text
    )
