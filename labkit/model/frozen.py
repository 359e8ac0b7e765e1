"""The base class of the values that a user writes, such as a Job or a site file."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """A value that is validated when it is made, refuses unknown keys, and never changes."""

    # With defer_build, the validator is made on first use, so that an import is quick.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
