"""Find the controls and the text inside one of labkit's widgets."""

import ipywidgets


def widgets_in(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from widgets_in(child)


def control(form, label):
    return next(w for w in widgets_in(form.widget) if getattr(w, "description", "") == label)


def shown(form):
    return "".join(w.value for w in widgets_in(form.widget) if isinstance(w, ipywidgets.HTML))
