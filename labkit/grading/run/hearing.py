"""Give answers a second hearing: run the student's cells in order, in IPython, in the sandbox.

An answer is judged whenever a cell calls `check_answer` on it, and again after the last cell. If a
cell crashes or passes a limit, the hearing begins again in a new process, without that cell.
"""

import threading
import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from labkit.course.answers.replay import Hearing, Step
from labkit.exercises.exercise import Mistake, NotYet
from labkit.grading.run.answer_process import AnswerProcess, Stopped, described, started
from labkit.grading.run.examiner import Examiner, Finding
from labkit.grading.run.sandbox import WAITING_FACTOR, Sandbox

HEARING_FACTOR = 18  # a whole hearing may take this many times an answer's limit on CPU time
MOST_CHECKS = 10  # of one answer; a loop might check it for ever


@dataclass
class Heard:
    """What a hearing found out about one answer."""

    at_checks: list[Finding] = field(default_factory=list)  # where the notebook checks it
    elsewhere: list[Finding] = field(default_factory=list)  # after its cell, or after the last
    trouble: str = ""  # the first thing that failed here, but may work in the student's kernel
    trouble_at_check: bool = False  # that happened above a check of this answer
    interrupted: str = ""  # the first code that was cut short or left out, for passing a limit

    @property
    def is_settled(self) -> bool:
        """Say whether there is nothing more to learn: it has passed, or it passes a limit."""
        findings = self.at_checks + self.elsewhere
        return any(each.result.earned == 1 or each.limit for each in findings)


class _StartAgain(Exception):
    """An answer has spoilt the process, so the other answers need a new one."""


def hear(examiners: list[Examiner], sandbox: Sandbox, stop: threading.Event) -> dict[str, Heard]:
    """Hear these answers from one notebook, and return what was found, by exercise id."""
    return _NotebookRun(examiners, sandbox, stop).run() if examiners else {}


class _NotebookRun:
    """One notebook's hearing, through as many processes as it takes."""

    def __init__(self, examiners: list[Examiner], sandbox: Sandbox, stop: threading.Event) -> None:
        self._examiners = {each.answer.exercise.id: each for each in examiners}
        self._plans: dict[str, Hearing] = {
            key: each.answer.hearing for key, each in self._examiners.items() if each.answer.hearing
        }
        self._steps = list(next(iter(self._plans.values())).steps)
        self._sandbox, self._stop = sandbox, stop
        self._seconds = HEARING_FACTOR * sandbox.seconds
        self._deadline = time.monotonic() + self._seconds
        self._heard = {key: Heard() for key in self._examiners}
        self._reached = 0  # the checks above this cell were judged in an earlier process
        self._trouble = self._interrupted = ""

    def run(self) -> dict[str, Heard]:
        """Go through the notebook until every answer is settled, or the time is up."""
        while self._open():
            try:
                with started(self._task(), self._sandbox, self._stop) as process:
                    self._go_through(process)
                break
            except _StartAgain:
                continue
            except TimeoutError:
                self._interrupted = f"Its notebook's cells ran for over {self._seconds} seconds."
                break
        for heard in self._heard.values():
            heard.trouble, heard.interrupted = self._trouble, self._interrupted
        return self._heard

    def _open(self) -> list[str]:
        return [key for key, heard in self._heard.items() if not heard.is_settled]

    def _task(self) -> dict[str, Any]:
        return {
            "exercises": [described(self._examiners[key].answer.exercise) for key in self._open()],
            "counts_hits": any("count_hits" in step.code for step in self._steps),
            "seconds": self._sandbox.seconds,
            "waiting_factor": WAITING_FACTOR,
            # The process sets a lower limit of its own for each cell and each check.
            "limits": self._sandbox.limits() | {"RLIMIT_CPU": (self._seconds, self._seconds)},
        }

    def _go_through(self, process: AnswerProcess) -> None:
        for step in self._steps:
            if not self._open():
                return
            self._run_step(process, step)
            for key in self._open():
                if self._plans[key].unchecked == step.place >= self._reached:
                    self._look_up(process, key)
            self._reached = max(self._reached, step.place)
        for key in self._open():
            self._look_up(process, key)

    def _run_step(self, process: AnswerProcess, step: Step) -> None:
        try:
            reply = self._ask(process, {"run": step.code})
            while (key := reply.get("offer")) is not None:
                if key in self._open() and self._counts(key, step):
                    self._heard[key].trouble_at_check |= bool(self._trouble)
                    self._examine(process, key, self._heard[key].at_checks)
                reply = self._ask(process, "go on", restarts_clock=False)
        except Stopped as stopped:
            self._steps = [each for each in self._steps if each.code != step.code]
            self._note_interruption(f"Cell {step.place + 1} was left out. {stopped}")
            raise _StartAgain from None

    def _counts(self, key: str, step: Step) -> bool:
        is_new = step.place >= max(self._reached, self._plans[key].start)
        return is_new and len(self._heard[key].at_checks) < MOST_CHECKS

    def _look_up(self, process: AnswerProcess, key: str) -> None:
        """Judge whatever the answer's name stands for now, if it stands for anything."""
        findings = self._heard[key].elsewhere
        try:
            if "offer" in self._ask(process, {"look_up": key}):
                self._examine(process, key, findings)
                self._ask(process, "go on")
        except Stopped as stopped:
            findings.append(Finding.stopped(str(stopped)))
            raise _StartAgain from None

    def _examine(self, process: AnswerProcess, key: str, findings: list[Finding]) -> None:
        process.restart_clock()
        findings.append(self._examiners[key].of_process(process, partial(process.call, "present")))
        process.restart_clock()
        if findings[-1].limit or process.memory_error:
            raise _StartAgain

    def _ask(
        self, process: AnswerProcess, request: object, restarts_clock: bool = True
    ) -> dict[str, Any]:
        """Send a request, and return the reply. Raise `Stopped` if the process cannot go on."""
        if time.monotonic() > self._deadline:
            raise TimeoutError
        if restarts_clock:
            process.restart_clock()
        try:
            reply = process.call(request)
        except Stopped:
            raise
        except (Mistake, NotYet):
            reply = None
        if process.memory_error:  # the cell may still hold all the memory that it got
            raise Stopped(process.memory_error)
        if not isinstance(reply, dict):
            raise Stopped("It wrote into the pipe through which the grader calls it.")
        self._note_interruption(str(reply.get("interrupted", ""))[:1000])
        self._trouble = self._trouble or str(reply.get("trouble", ""))[:1000]
        return reply

    def _note_interruption(self, what: str) -> None:
        self._interrupted, self._trouble = self._interrupted or what, self._trouble or what
