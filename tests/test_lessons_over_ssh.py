"""Every lesson through papermill, with the model answers, on a site that shares no files."""

import labkit
from tests.lessons import each_lesson, run_with_the_model_answers


@each_lesson
def test_with_the_model_answers(lesson, local, folder, empty_home, screen):
    run_with_the_model_answers(lesson, labkit.connect("practice-ssh"), folder, empty_home)
