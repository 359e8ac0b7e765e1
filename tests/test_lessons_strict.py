"""Every lesson through papermill, with the model answers, on the strict site."""

import re

import pytest

from tests.lessons import each_lesson, run_with_the_model_answers

pytestmark = pytest.mark.needs("Lmod")

# These two show what taking a whole node means. One never starts, and the other lasts an instant.
WHOLE_ON_PURPOSE = ("greedy", "exclusive")


@each_lesson
def test_with_the_model_answers(lesson, strict, folder, empty_home, screen):
    began = strict.ask("date +%FT%T").strip()
    run_with_the_model_answers(lesson, strict, folder, empty_home)
    jobs = strict.ask(f"sacct -X -nP --starttime={began} --format=JobName,AllocTRES").splitlines()
    whole = [job for job in jobs if re.search("mem=4G,node=1|mem=8G", job)]
    assert [job for job in whole if not job.startswith(WHOLE_ON_PURPOSE)] == []
