"""What the grader found out about one answer."""

from dataclasses import dataclass

from labkit.exercises.verdict import Outcome, Verdict

LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class Result:
    """The outcome of grading one answer, with the feedback for the student."""

    outcome: Outcome
    message: str
    doubt: str = ""  # why a person should look at it
    share: float = 0  # of the exercise's points, if the outcome is "partly"

    @classmethod
    def of(cls, verdict: Verdict) -> "Result":
        """Turn a check's verdict into a result. If the check could not judge, a person must."""
        message = verdict.message[:LONGEST_MESSAGE]
        doubt = message if verdict.outcome == "not checked" else ""
        return cls(verdict.outcome, message, doubt, verdict.share)

    @property
    def earned(self) -> float:
        """The share of the exercise's points that the answer has earned, from 0 to 1."""
        return 1 if self.outcome == "passed" else self.share
