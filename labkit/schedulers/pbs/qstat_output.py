"""Read the output of qstat -f and pbsnodes, whether it is JSON, invalid JSON or plain text."""

import json
import re
from typing import Any

Record = dict[str, str]  # with keys such as Resource_List.mem

_KINDS = ("Jobs", "nodes", "Queue", "Server")
_JSON_LINE = re.compile(r' *"([^"]*)":(.*?),?\s*')


def records(reply: str) -> dict[str, Record]:
    """Return the attributes of each job, node, queue or server in a reply, by its name.

    Every value stays a string, because a job's name may look like a number, such as 1e5.
    """
    if not (start := re.search(r"(?m)^\{", reply)):
        return _from_text(reply)
    try:
        data = json.loads(reply[start.start() :], parse_int=str, parse_float=str, strict=False)
    except ValueError:
        data = _line_by_line(reply[start.start() :])
    return {name: _flat(one) for kind in _KINDS for name, one in data.get(kind, {}).items()}


def _flat(record: dict[str, Any]) -> Record:
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": str(inner) for name, inner in value.items()}
        else:
            flat[key] = str(value)
    return flat


def _line_by_line(reply: str) -> dict[str, Any]:
    """Read invalid JSON by its layout.

    One unusual value can make PBS print invalid JSON. Each key is still on a line of its own, and
    its indent shows where it belongs.
    """
    open_tables: list[dict[str, Any]] = [{}]
    for line in reply.split("\n"):
        depth = (len(line) - len(line.lstrip(" "))) // 4
        if (found := _JSON_LINE.fullmatch(line)) and 0 < depth <= len(open_tables):
            del open_tables[depth:]
            if found[2] == "{":
                open_tables.append(open_tables[-1].setdefault(found[1], {}))
            else:
                open_tables[-1][found[1]] = re.sub(r'\\(["\\/])', r"\1", found[2].strip('"'))
    return open_tables[0]


def _from_text(reply: str) -> dict[str, Record]:
    found: dict[str, Record] = {}
    record: Record = {}
    # PBS wraps a long value, even in the middle of a word, and starts the next line with a tab.
    for line in reply.replace("\n\t", "").split("\n"):
        if pair := re.fullmatch(r" +([\w.-]+) = (.*)", line):
            record[pair[1]] = pair[2]
        elif name := re.fullmatch(r"(?:Job Id|Queue|Server): (\S+) *", line):
            record = found[name[1]] = {}
        elif re.fullmatch(r"\w[\w.\[\]-]*", line) and "Job Id: " not in reply[:1000]:  # a node
            record = found[line] = {}
    return found
