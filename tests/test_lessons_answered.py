"""Every lesson through papermill, with the model answers, on the site `practice`.

Here each cell runs twice. On the other sites, and with no answers, each runs once.
"""

from tests.lessons import each_lesson, run_with_the_model_answers


@each_lesson
def test_with_the_model_answers(lesson, local, folder, empty_home, screen):
    run_with_the_model_answers(lesson, local, folder, empty_home, twice=True)
