"""The keys of a course file. labkit's own course and an instructor's have the same ones."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from labkit.model import units


def _ids_need_quotes(points: Any) -> Any:
    if isinstance(points, dict) and any(isinstance(value, dict) for value in points.values()):
        raise ValueError('put each id in quotes, as in "03.1" = 4')
    return points


def _enough_for_numba(memory: str) -> str:
    if units.parse_memory(memory) < units.GIB:
        raise ValueError("numba alone needs most of 1G, so give at least that")
    return memory


def _two_digits(number: Any) -> Any:
    return str(number).zfill(2) if isinstance(number, int | str) else number


Number = Annotated[str, BeforeValidator(_two_digits)]  # of a lesson


class About(BaseModel):
    """What the start page says about one lesson."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    goal: str = ""
    minutes: int = Field(default=0, ge=0)
    after: tuple[Number, ...] = ()  # the lessons that it builds on
    needs: str = ""  # other tools


class CourseFile(BaseModel):
    """The contents of a course file. docs/instructors.md explains each key."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1]
    lessons: tuple[str, ...] | None = None  # None means all of labkit's
    files: tuple[str, ...] = ()
    start_page: str | None = None
    solutions: str = "solutions"
    site: str | None = None
    points: Annotated[
        dict[str, Annotated[float, Field(ge=0, le=1000)]], BeforeValidator(_ids_need_quotes)
    ] = {}
    drop: tuple[str, ...] = ()
    exercises: tuple[str, ...] = ()
    secret_exercises: tuple[str, ...] = ()
    seconds: int = Field(default=10, ge=1, le=600)
    memory: Annotated[str, AfterValidator(_enough_for_numba)] = "2G"
    late_replaces: bool = True
    about: dict[Number, About] = {}
    rubrics: Annotated[dict[str, str], BeforeValidator(_ids_need_quotes)] = {}
