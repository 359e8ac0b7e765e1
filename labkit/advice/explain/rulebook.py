"""The rules of `labkit explain`: those in rules/, and an instructor's own."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PlainValidator, model_validator

from labkit.advice.explain.phrases import Phrase
from labkit.files.folders import labkit_home
from labkit.files.toml_files import read_toml
from labkit.model.frozen import Frozen

# In the order in which causes are listed. docs/rules.md says what each means.
Rank = Literal["verdict", "cause", "symptom", "waiting", "remark", "harmless"]

NAME = r"(?<!\$)\{(\w+)\}"  # ${name} is the shell's


def _phrase(text: object) -> Phrase:
    if not isinstance(text, str) or len(text) > 300:
        raise ValueError("Write a text of up to 300 characters, in quotes.")
    return Phrase(text)


Phrases = tuple[Annotated[Phrase, PlainValidator(_phrase)], ...]


class Rule(Frozen):
    """One known cause: the phrases that show it, and what to tell the student."""

    code: str = Field(pattern=r"^[a-z0-9-]+$")
    match: Phrases = Field(min_length=1)
    unless: Phrases = ()
    rank: Rank = "cause"
    explains: tuple[str, ...] = ()
    followed_by: str | None = None
    general: bool = False
    spellings: tuple[str, ...] = ()
    message: str = Field(min_length=1)
    fix: str = Field(min_length=1)
    pbs_fix: str | None = None  # in place of `fix`, for a job on a PBS site

    @model_validator(mode="after")
    def _every_name_is_captured(self) -> "Rule":
        for name in re.findall(NAME, f"{self.message} {self.fix} {self.pbs_fix}"):
            if name != "id" and not all(name in phrase.names for phrase in self.match):
                raise ValueError(f"{{{name}}} is used, so every phrase of `match` must have it.")
        return self

    def for_scheduler(self, name: str) -> "Rule":
        """This rule with the fix for that scheduler, if it has one under the key NAME_fix."""
        fix = vars(self).get(f"{name}_fix")
        return self.model_copy(update={"fix": fix}) if fix else self


class RuleFile(Frozen):
    """The keys of a file of rules."""

    version: Literal[1]
    rule: list[Rule]


def load_rules(files: Iterable[str | Path] = (), scheduler: str = "slurm") -> list[Rule]:
    """labkit's rules, then the user's. A later rule replaces an earlier one with the same code."""
    own = [*sorted((labkit_home() / "rules").glob("*.toml")), *map(Path, files)]
    rules = {rule.code: rule for rule in [*built_in_rules(), *_read(own)]}.values()
    return [rule.for_scheduler(scheduler) for rule in rules]


@functools.cache
def built_in_rules() -> list[Rule]:
    """The rules that come with labkit, read once."""
    return _read(sorted(Path(__file__).with_name("rules").glob("*.toml")))


def _read(files: Iterable[Path]) -> list[Rule]:
    return [rule for file in files for rule in read_toml(file, RuleFile, "rule file").rule]
