"""Mark written answers in JupyterLab, one question at a time, with a key press for each mark."""

from html import escape
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import ipywidgets as widgets

from labkit.course.loading import load_course
from labkit.errors import LabkitError
from labkit.grading.export.pages import markdown_as_html
from labkit.grading.marks.marking import Marking
from labkit.text import format_points, printable

KEYS = (
    "<b>Digit:</b> give points. <b>Full stop:</b> add ½ to the last mark. <b>Letter:</b> comment. "
    "<b>Space:</b> skip. <b>Backspace:</b> go back."
)
_BOX = "padding: 0.3em 0.9em; line-height: 1.5; overflow-wrap: anywhere; border-left: 4px solid"


class MarkingView(widgets.VBox):  # type: ignore[misc]
    """The question, its rubric and one answer, over a box that takes the keys."""

    def __init__(self, marks: str | Path, course: str | Path | None = None) -> None:
        self.marking = Marking(Path(marks), load_course(Path(course) if course else None))
        self.question = widgets.Dropdown(options=self.marking.questions, description="Question")
        self.progress = widgets.IntProgress(description="Marked")
        self.typed = widgets.Text(description="Keys", placeholder="Click here, and press a key")
        self.points = widgets.Text(description="Points", placeholder="Or type any, and Enter")
        self.comment = widgets.Text(description="Comment", placeholder="A new one, and Enter")
        self.points.continuous_update = self.comment.continuous_update = False
        self.count, self.task, self.answer = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.comments, self.message = widgets.HTML(), widgets.HTML()
        self.task.layout = widgets.Layout(flex="1 1 0", min_width="0")
        work = [self.typed, self.message, self.answer, self.comments, self.comment, self.points]
        beside = [self.task, widgets.VBox(work, layout={"flex": "1 1 0", "margin": "0 0 0 1.5em"})]
        top = widgets.HBox([self.question, self.progress, self.count])
        super().__init__([top, widgets.HTML(KEYS), widgets.HBox(beside)])
        self.question.value = self.marking.question
        for each in (self.question, self.typed, self.points, self.comment):
            each.observe(self._on_change, "value")
        self._show()

    def _on_change(self, change: Any) -> None:
        marking, box, text = self.marking, change.owner, change.new
        try:
            if box is self.typed:
                self._press(change.old, text)
            elif box is self.question and text != marking.question:
                marking.turn_to(text)
            elif box is not self.question and text:
                (marking.give if box is self.points else marking.toggle_comment)(text)
                box.value = ""
                self.typed.focus()
        except LabkitError as error:
            marking.news = str(error)
        self._show()

    def _press(self, before: str, now: str) -> None:
        """Obey the keys that were typed. The box is never emptied, as that would lose fast ones."""
        if not now.startswith(before):
            self.marking.step(-1 if before.startswith(now) else 0)
            return
        for key in now[len(before) :]:
            comments = dict(zip(ascii_lowercase, self.marking.comments, strict=False))
            if key.isdecimal():
                self.marking.give(key)
            elif key in ".,":
                self.marking.add_half_a_point()
            elif key == " ":
                self.marking.step(1)
            elif key.lower() in comments:
                self.marking.toggle_comment(comments[key.lower()])

    def _show(self) -> None:
        marking, mark = self.marking, self.marking.current
        answers, lesson = marking.answers(marking.question), marking.lesson
        done = sum(each.points is not None and not each.changed for each in answers)
        self.progress.max, self.progress.value = len(answers), done
        self.count.value = f"{done} of {len(answers)}. In all, {marking.left} left to mark."
        self.question.value = marking.question
        rubric = lesson.rubrics.get(mark.exercise, "None yet. Add one under `[rubrics]`.")
        self.task.value = (
            f'<div style="{_BOX} #888">{markdown_as_html(lesson.questions[mark.exercise])}</div>'
            f'<div style="{_BOX} #2e8540; margin-top: 1em"><b>Rubric</b>'
            f"{markdown_as_html(rubric.strip().replace(chr(10), '  ' + chr(10)))}</div>"
        )
        worth = marking.course.exercises[mark.exercise].points
        points = format_points(mark.worth(worth)) or "not marked, out"
        self.answer.value = (
            f'<div style="{_BOX} #1976d2; max-height: 18em; overflow: auto">'
            f"<b>{_text(mark.student)}</b>: {points} of {format_points(worth)}"
            f"<p>{_text(mark.answer)}</p><p><i>{_text(mark.changed)}</i></p></div>"
        )
        chosen = mark.comment.split("\n")
        self.comments.value = "<br>".join(
            f"<b>{key}</b> {'☑' if each in chosen else '☐'} {_text(each)}"
            for key, each in zip(ascii_lowercase, marking.comments, strict=False)
        )
        self.message.value = f'<div role="status">{_text(marking.news)}&nbsp;</div>'


def _text(text: str) -> str:
    """Keep a student's words as text. JupyterLab would typeset what stands between two $ signs."""
    return f'<span class="mathjax_ignore tex2jax_ignore">{escape(printable(text))}</span>'
