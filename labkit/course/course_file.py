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


class CourseFile(BaseModel):
    """The contents of a course file. docs/instructors.md explains each key."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1]
    lessons: tuple[str, ...] | None = None  # None means all of labkit's
    site: str | None = None
    points: Annotated[
        dict[str, Annotated[float, Field(ge=0, le=1000)]], BeforeValidator(_ids_need_quotes)
    ] = {}
    drop: tuple[str, ...] = ()
    exercises: tuple[str, ...] = ()
    secret_exercises: tuple[str, ...] = ()
    seconds: int = Field(default=10, ge=1, le=600)
    memory: Annotated[str, AfterValidator(_enough_for_numba)] = "2G"
