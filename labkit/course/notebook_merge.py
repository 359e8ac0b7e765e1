"""Bring a student's notebook up to a new edition of its lesson, and keep all that they did.

Three versions of each cell decide: the one that was given, the student's, and the new one. Of the
first, only a fingerprint is known.
"""

from dataclasses import dataclass, field

from labkit.course.answers.cells import marked_id
from labkit.course.editions import NAME_LINE, Json, fingerprint, has_tag, text_of, with_unique_ids
from labkit.course.questions import NEW_VERSION, POINTS

_WHAT_TO_DO = "Yours was kept, because you had changed it. Copy what you need, then delete this."


@dataclass
class Merged:
    """The updated notebook, and what happened to it."""

    notebook: Json
    changed: int = 0
    added: int = 0
    removed: int = 0
    both_changed: list[str] = field(default_factory=list)  # the first line of each such cell
    has_work: bool = False  # the student had added, changed or deleted a cell


def merge(theirs: Json, new: Json, given: dict[str, str]) -> Merged:
    """Update the student's notebook. `given` has the fingerprints that it started with, by id."""
    latest = {cell["id"]: cell for cell in new["cells"]}
    metadata = theirs["metadata"] | {"labkit": new["metadata"]["labkit"]}
    merged = Merged(new | {"metadata": metadata})
    # Each of the lesson's cells, with the student's own cells that follow it. "" is the top.
    groups: dict[str, list[Json]] = {"": []}
    cells = with_unique_ids(theirs["cells"])
    last, origins = "", _origins(cells, given, latest)
    for cell, origin in zip(cells, origins, strict=True):
        is_untouched = _is_as_given(cell, given.get(origin))
        merged.has_work |= not is_untouched
        if origin in latest:
            groups[last := origin] = _updated(cell, latest[origin], given.get(origin), merged)
        elif is_untouched:
            merged.removed += 1
        elif not (_is_our_note(cell) and any(map(_is_our_note, groups[last]))):
            groups[last].append(cell)
    merged.has_work |= not given.keys() <= set(origins)
    order = _order(list(groups), list(given), list(latest))
    for above, key in zip(["", *latest], latest, strict=False):
        if key not in groups:  # it is new, or the student deleted it
            is_news = not _is_as_given(latest[key], given.get(key))
            groups[key] = [latest[key]] if is_news else []
            merged.added += is_news
            order.insert(order.index(above) + 1, key)
    merged.notebook["cells"] = with_unique_ids([c for key in order for c in groups[key]])
    return merged


def _origins(cells: list[Json], given: dict[str, str], latest: dict[str, Json]) -> list[str]:
    """Say which of the lesson's cells each of the student's is, or "" for one of their own.

    Pasting a cell, or saving with another editor, can change its id. It is then known by its
    `# exercise` line or by its text.
    """
    free, origins = {*given, *latest}, [""] * len(cells)
    prints = [*given.items(), *((key, fingerprint(cell)) for key, cell in latest.items())]
    by_text: dict[str, list[str]] = {}
    for key, each in prints:
        by_text.setdefault(each, []).append(key)
    for guesses in (
        lambda cell: [cell["id"]],
        lambda cell: [marked_id(cell) or ""],
        lambda cell: by_text.get(fingerprint(cell), []),
    ):
        for place, cell in enumerate(cells):
            if not origins[place] and (key := next((k for k in guesses(cell) if k in free), "")):
                origins[place] = key
                free.remove(key)
    return origins


def _is_as_given(cell: Json, given: str | None) -> bool:
    """Say whether a cell has this fingerprint, with or without the points in its heading."""
    plain = cell | {"source": POINTS.sub(r"\1", text_of(cell))}
    return given in (fingerprint(cell), fingerprint(plain))


def _updated(cell: Json, new: Json, given: str | None, merged: Merged) -> list[Json]:
    """Return what takes the place of one of the lesson's cells in the student's notebook."""
    cell = cell | {"id": new["id"]}
    metadata = cell.get("metadata", {}) | new.get("metadata", {})
    if fingerprint(cell) == fingerprint(new):
        return [cell | {"metadata": metadata}]
    if _is_as_given(cell, given):
        merged.changed += 1
        outputs = {
            key: cell[key] for key in ("outputs", "execution_count") if key in cell.keys() & new
        }
        return [new | outputs | {"metadata": metadata, "source": _with_their_name(cell, new)}]
    if _is_as_given(new, given):
        return [cell]
    merged.both_changed.append(text_of(cell).strip().partition("\n")[0][:60])
    return [cell, _note_showing(new)]


def _with_their_name(cell: Json, new: Json) -> str:
    text, name = text_of(new), has_tag(cell, "parameters") and NAME_LINE.search(text_of(cell))
    if not name:
        return text
    return (
        NAME_LINE.sub(lambda _: name[0], text, 1)
        if NAME_LINE.search(text)
        else f"{name[0]}\n{text}"
    )


def _note_showing(new: Json) -> Json:
    """Quote a cell in Markdown. As code, Run All would put a blank over the student's answer."""
    shown = f"````python\n{text_of(new)}\n````" if new["cell_type"] == "code" else text_of(new)
    source = f"{NEW_VERSION} {_WHAT_TO_DO}\n>\n" + "\n".join(
        f"> {line}" for line in shown.split("\n")
    )
    note = {"cell_type": "markdown", "metadata": {}, "source": source}
    note |= {key: new[key] for key in new.keys() & {"attachments"}}
    return note | {"id": f"new-{fingerprint(note)}"}


def _is_our_note(cell: Json) -> bool:
    """Say whether a cell is such a note, with nothing typed into it. A newer one replaces it."""
    return bool(cell.get("id") == f"new-{fingerprint(cell)}")


def _order(theirs: list[str], given: list[str], latest: list[str]) -> list[str]:
    """Keep the student's order of cells, unless the lesson's own order has changed."""
    was_moved = [key for key in given if key in latest] != [key for key in latest if key in given]
    return sorted(theirs, key=["", *latest].index) if was_moved else theirs
