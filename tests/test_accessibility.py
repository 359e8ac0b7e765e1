"""What a keyboard or a screen reader needs. tests/test_browser.py presses the real keys."""

import re

import ipywidgets

import labkit
from labkit.advice.usage.attempts import Attempt
from labkit.advice.usage.memory_trace import MemoryTrace
from labkit.advice.usage.sizing import Sizing
from labkit.model.records import Status
from labkit.model.units import MIB
from labkit.widgets.stable_list import StableList
from tests.widget_parts import widgets_in


def places_in(stable_list):
    return {row: n for n, place in enumerate(stable_list.widget.children) for row in place.children}


def test_a_row_keeps_its_place_until_the_list_is_full():
    stable_list, (a, b, c, d) = StableList(places=3), [ipywidgets.HTML() for _ in range(4)]
    for rows, places in [
        ([b, a], {b: 1, a: 2}),
        ([c, b], {c: 0, b: 1}),
        ([d, c, b], {d: 0, c: 1, b: 2}),
        ([], {}),
        ([a], {a: 2}),
    ]:
        stable_list.show(rows)
        assert places_in(stable_list) == places


def test_a_dashboards_old_rows_leave_no_widget_behind(local):
    board = labkit.dashboard(local)
    board.close()
    counts = []
    for number in range(10**8, 10**8 + 100):
        board.receive([Status(f"{number}_1", "array", "RUNNING")])
        counts.append(len(ipywidgets.widgets.widget._instances))
    assert counts[-1] - counts[0] < len(counts)  # another test's dashboard may add a few


def test_every_control_has_a_name(local):
    board = labkit.dashboard(local)
    board.close()
    board.receive([Status("100000000_1", "array", "RUNNING")])
    for view in (board, labkit.job_form(cluster=local)):
        controls = [widget for widget in widgets_in(view.widget) if hasattr(widget, "disabled")]
        assert any(isinstance(widget, ipywidgets.Text) for widget in controls)
        assert all(widget.description or widget.tooltip for widget in controls)


def alt_text(result):
    return re.search(r'<img [^>]*alt="([^"]*)"', result.html())[1]


def test_a_memory_trace_is_described_by_a_few_of_its_points():
    words = alt_text(MemoryTrace("1", None, [(n, (100 + n) * MIB) for n in range(1000)]))
    assert re.findall(r"at (\d+) s", words) == ["0", "200", "400", "600", "800", "999"]
    assert "100 MiB at 0 s" in words
    assert "no point" in alt_text(MemoryTrace("1", None, []))


def test_a_sizing_is_described_attempt_by_attempt():
    killed = Attempt("1", 200 * MIB, "out of memory", None, None, "")
    fitted = Attempt("2", 400 * MIB, "completed", 250 * MIB, None, "")
    words = alt_text(Sizing([killed, fitted], "Use --mem=400M."))
    assert re.search("200M: out of memory.*400M: completed.*250 MiB", words)
