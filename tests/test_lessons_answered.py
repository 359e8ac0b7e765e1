"""Every lesson through papermill, with the model answers, on the site `practice`."""

from tests.lessons import each_lesson, run_with_the_model_answers


@each_lesson
def test_with_the_model_answers(lesson, local, folder, empty_home, screen):
    run_with_the_model_answers(lesson, local, folder, empty_home)
