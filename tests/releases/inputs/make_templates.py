"""Write a site's own template for each of labkit's. It extends that one, and marks each block."""

import re
from pathlib import Path

COPIED = Path("copied_templates")

for file in COPIED.rglob("*.j2"):
    name = file.relative_to(COPIED).as_posix()
    text = file.read_text(encoding="utf-8")
    if blocks := re.findall(r"{% block (\w+)", text):
        lines = [f'{{% extends "labkit/{name}" %}}']
        for block in blocks:
            mark = f"<<{name} {block}>>"
            lines.append(f"{{% block {block} %}}{mark}{{{{ super() }}}}{{% endblock %}}")
    else:
        lines = [f"<<{name}>>", f'{{% include "labkit/{name}" %}}']
    own = Path("extending_templates", name)
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_text("\n".join(lines) + "\n", encoding="utf-8")
