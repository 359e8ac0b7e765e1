"""Draw answers, ask the oracle and labkit's checks about each, and put the two side by side."""

import hashlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random

from labkit.course.loading import labkit_course_file, load_course
from labkit.exercises.verdict import Verdict, judge
from labkit.files.whole_writes import write_whole
from tests.script_proof import command_answers, job_answers, oracle, staging_answers
from tests.script_proof.proof_site import find_conda, running_site
from tests.script_proof.real_jobs import Undecided
from tests.script_proof.styles import write
from tests.tools import has

# Each exercise's generator. Its oracle is the function of the same name in oracle.py.
GENERATORS = {
    "01.2": command_answers.host_block,
    "01.3": command_answers.copy_command,
    "02.2": command_answers.shell_on_a_node,
    "03.3": job_answers.mended,
    "04.4": job_answers.pool,
    "05.1": job_answers.shard,
    "06.4": job_answers.hybrid,
    "07.3": job_answers.memory_and_mail,
    "08.1": job_answers.steps,
    "08.2": job_answers.array,
    "08.5": job_answers.warned,
    "09.2": job_answers.conda,
    "09.3": job_answers.openmp,
    "09.4": command_answers.modulefile,
    "10.3": command_answers.rescue,
    "10.4": staging_answers.careful,
    "10.5": staging_answers.for_pbs,
    "11.4": job_answers.distributed,
}
EXERCISES = load_course(labkit_course_file()).exercises
CACHE_VERSION = 2  # raise it when the site, the recorder or what is observed changes
AT_ONCE = 8


def lacking(exercise_id):
    """The tool that this exercise's oracle needs and this computer has not, if any."""
    if exercise_id == "09.2" and not find_conda():
        return "conda"
    if exercise_id == "10.3" and not has("bubblewrap"):
        return "bubblewrap"
    return "ssh" if exercise_id.startswith("01.") and not shutil.which("ssh") else None


def answers(exercise_id, how_many, seed):
    """Distinct answers, as `judge` hands them on. A larger number only adds to the list."""
    found = {}
    for number in count():
        if len(found) == how_many or number > 100 * how_many:
            return list(found)
        text = write(GENERATORS[exercise_id], f"{seed} {exercise_id} {number}")
        found[text.strip() + "\n"] = None


class Reality(ExitStack):
    """Runs answers on the proof's site, which starts when it is first needed.

    What happened is kept in `cache`, so that mended checks can be held against it again at once.
    """

    def __init__(self, cache=None):
        super().__init__()
        self._cache, self._site, self._starting = cache, None, threading.Lock()

    def __call__(self, observe, *arguments):
        key = json.dumps([CACHE_VERSION, observe.__name__, arguments]).encode()
        file = self._cache and Path(self._cache, f"{hashlib.sha256(key).hexdigest()}.json")
        if file and file.exists():
            return json.loads(file.read_text())
        with self._starting:
            self._site = self._site or self.enter_context(running_site())
        try:
            seen = observe(self._site, *arguments)
        except Undecided:  # the fault of a busy computer, and not of the answer
            seen = observe(self._site, *arguments)
        if file:
            write_whole(file, json.dumps(seen))
        return seen

    def fault(self, exercise_id, text):
        """The first way in which the answer fails its task, or "" if it does the task."""
        return next(getattr(oracle, GENERATORS[exercise_id].__name__)(self, text), "")

    def faults(self, cases):
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            return list(pool.map(lambda case: self.fault(*case), cases))
        finally:
            pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Comparison:
    answer: str
    fault: str
    verdict: Verdict

    @property
    def agrees(self):
        return self.verdict.outcome in (("wrong", "not yet") if self.fault else ("passed",))

    def __str__(self):
        really = f"wrong: {self.fault}" if self.fault else "right"
        return f"```\n{self.answer}```\nVerdict: {self.verdict}\nReally:  {really}\n"


def compare(reality, cases):
    """Compare the verdict on each pair of an exercise's id and an answer with the oracle's."""
    return [
        Comparison(text, fault, judge(EXERCISES[exercise_id], text, Random(text)))
        for (exercise_id, text), fault in zip(cases, reality.faults(cases), strict=True)
    ]
