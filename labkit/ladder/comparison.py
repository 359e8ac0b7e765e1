"""A ladder: several measured ways of counting, shown as a table or a figure, or kept in a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field, ValidationError

from labkit.errors import BadInput
from labkit.ladder.rungs import Rung, millions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LARGEST_FILE = 2**20
MOST_RUNGS = 100


class Ladder(BaseModel):
    """The speeds of several ways of counting, on one machine. `ladder[name]` gives one rung."""

    version: Literal[1]
    machine: str
    rungs: list[Rung] = Field(min_length=1, max_length=MOST_RUNGS)

    def __getitem__(self, name: str) -> Rung:
        return {rung.name: rung for rung in self.rungs}[name]

    def __str__(self) -> str:
        width = max(len(rung.label) for rung in self.rungs)
        columns = f"{'million/s':>10} {'slowest':>10} {'fastest':>10} runs {'N':>15}  first call"
        rows = [f"{rung.label:{width}} {_row(rung)}" for rung in self.from_the_top()]
        return "\n".join([self.machine, f"{'':{width}} {columns}", *rows])

    def from_the_top(self) -> list[Rung]:
        """Return the rungs, the fastest first."""
        return sorted(self.rungs, key=lambda rung: rung.rate, reverse=True)

    def save(self, file: str | Path) -> None:
        """Write the ladder as a JSON file, which `load` reads."""
        Path(file).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")

    def plot(self) -> "Figure":
        """Draw the ladder, and return the Matplotlib figure."""
        from labkit.ladder.figure import draw  # a job that only measures needs no Matplotlib

        return draw(self.from_the_top(), self.machine)


def _row(rung: Rung) -> str:
    if not rung.seconds:
        return f" not measured: {rung.missing}"
    rates = (f"{millions(rate):>10}" for rate in (rung.rate, min(rung.rates), max(rung.rates)))
    runs = f"{len(rung.seconds):4} {rung.samples:15,}"
    return f"{' '.join(rates)} {runs} {rung.first_call_seconds:9.2f} s"


def load(file: str | Path) -> Ladder:
    """Read a ladder from a file that `Ladder.save` or `make bench` wrote."""
    file, again = Path(file), "Run the job that measures it, and list the file in its `results`."
    if not file.is_file() or file.stat().st_size > LARGEST_FILE:
        raise BadInput(f"{file} is missing, or is over 1 MiB and so not a ladder. {again}")
    try:
        return Ladder.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text. {again}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"]), first["msg"]])
        raise BadInput(f"{file} is not a ladder that labkit can read ({cause}). {again}") from None
