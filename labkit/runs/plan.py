"""A run's plan, which is stored in its folder as run.json."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue

from labkit.files.whole_writes import write_whole


class Plan(BaseModel):
    """The content of run.json: which notebook to run, with which values. The node reads it too."""

    version: Literal[1] = 1
    notebook: str
    kernel: str
    parameters: dict[str, JsonValue]
    swept: list[str]
    points: list[dict[str, JsonValue]]
    inputs: list[str]
    out: Path | None
    array_size: int = 1
    jobs: list[str] = []
    place: str = "."  # the notebook's own folder, below the one from which it was submitted
    results: list[str] = []
    collects: bool = False
    tasks: int = 0  # if the site allows too few jobs for a task each, this many share the points
    seconds: int = 0  # in that case, the time limit of one point
    begun: int = 0  # and how many had begun when the latest job was submitted
    left_out: dict[str, str] = {}  # what lies beside the notebook and was not sent, and why
    rows: list[dict[str, JsonValue]] = []  # once gathered. The notebooks are then the user's.

    def save(self, folder: Path) -> None:
        write_whole(folder / "run.json", self.model_dump_json())
