"""Find the pictures that labkit's lessons show, so that they travel with any course."""

from pathlib import Path

from labkit.files.folders import course_folder


def installed_pictures() -> dict[str, Path]:
    """Return each picture in notebooks/figures/, by its path from a lesson."""
    files = sorted((course_folder("notebooks") / "figures").glob("*.svg"))
    return {f"figures/{file.name}": file for file in files}


def pictures_in(notebook: Path) -> dict[str, Path]:
    """Return those of them that a notebook shows. It may be a translation, in another folder."""
    content = notebook.read_bytes()
    return {name: file for name, file in installed_pictures().items() if name.encode() in content}
