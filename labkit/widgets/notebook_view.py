"""Show a widget so that a note takes its place once its kernel has gone.

By then no Python is left to redraw it, so the browser has to notice. An ordinary output goes above
the widget, with a hidden note and a style sheet. Unlike the widget, it is saved with the notebook.
"""

import atexit
from typing import Any

from labkit.display import cards
from labkit.display.live_output import show_outputs

# JupyterLab gives a widget the class "disconnected" when its kernel restarts. In a saved notebook
# that is opened with a new kernel, it draws "model not found" in the widget's place.
_WIDGET = ".jp-OutputArea-child:has(.labkit-dead) + .jp-OutputArea-child"
_ALIVE = ".labkit-view:not(.jupyter-widgets-disconnected)"
_STYLE = f"""
.jp-OutputArea-child:has(.labkit-dead):not(:has(+ * {_ALIVE})) .labkit-dead {{
    display: block !important; animation: labkit-while-loading 1s }}
@keyframes labkit-while-loading {{ from, to {{ height: 0; overflow: hidden }} }}
.labkit-view.jupyter-widgets-disconnected {{ display: none }}
{_WIDGET} .jupyter-widgets.jp-OutputArea-output:not(:has(*)) {{ display: none }}
"""


class NotebookView:
    """The base class of labkit's widgets. `str` of one is what shows where widgets cannot."""

    widget: Any
    _when_dead = "Run this cell again, after the cells above it."

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**self.widget._repr_mimebundle_(**options), "text/plain": str(self)}

    def _ipython_display_(self) -> None:
        from IPython.display import display

        words = f"<b>This view is not live, because its Python has stopped.</b> {self._when_dead}"
        note = (
            f'<div class="labkit-dead" style="display:none">{cards.card(cards.AMBER, words)}</div>'
        )
        show_outputs({"text/html": f"<style>{_STYLE}</style>{note}", "text/plain": ""})
        self.widget.add_class("labkit-view")
        atexit.register(self.widget.close)  # JupyterLab misses a kernel that is shut down
        display(self._repr_mimebundle_(), raw=True)
