"""Write a small script that takes the place of a program."""


def stand_in(folder, name, lines):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/bash\n{lines}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)
