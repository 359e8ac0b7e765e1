"""Bash scripts from a seeded generator, in which bash runs every command exactly where it stands.

Each command has a program of its own, p1, p2 and so on. Text that only looks like a command names
such a program too, so a reader that takes it for one disagrees with bash.
"""

import itertools
import re
import shlex

# RUN stands for a command, TEXT for a program's name that must not run, and BODY for more bash.
COMMANDS = [
    *["RUN", "RUN a 'b; TEXT'", "A=1 B='x TEXT' RUN", "A+=1 RUN", "bin/RUN", '"$PWD/bin/RUN"'],
    *["'RUN'", "\\RUN", ">out RUN", "2> out RUN TEXT", "RUN>out", "RUN 2>&1 TEXT", "RUN &>out"],
    *["env A=1 RUN", "env -u TEXT RUN", "nice -n 5 RUN", "nice -5 RUN", "timeout 99 RUN"],
    *["timeout -s KILL --kill-after 9 99 RUN", "command RUN", "nohup RUN", "stdbuf -oL RUN"],
    *["RUN \\\n  TEXT", "RUN a#b", "RUN $# ${#A}", "RUN <<< TEXT", "RUN if then do done TEXT"],
    *['RUN "a; TEXT"', 'RUN "a \\" ; TEXT"', "RUN $'it\\'s; TEXT'", "RUN a\\;TEXT", "RUN \\`TEXT"],
    *["RUN '$(TEXT)'", 'RUN "\\$(TEXT)"', 'RUN "it\'s\nTEXT"', 'RUN "<<X"', "RUN {a,TEXT}"],
    *["RUN $((1 << n))", "RUN $[1 << n]", "RUN ${A:-a <<X; TEXT}", "RUN $((1<(2)))"],
    *["RUN `RUN`", 'RUN "`RUN \\`RUN\\``"', 'RUN "${U:-$(RUN ")")}"', "RUN $((1 + 0$(RUN)))"],
    *["RUN | RUN", "RUN |& RUN", "RUN && RUN", "RUN &&\n  RUN", "RUN @(TEXT|TEXT)"],
]
STATEMENTS = [
    *[
        "N=$((1 << n))",
        "(( N = TEXT << 2 ))",
        "L[1<<n]=TEXT",
        "# it's TEXT <<X\nRUN",
        "RUN # ; TEXT",
    ],
    *["L=(TEXT 'a)' # it's\n  TEXT $(RUN))", "L=(); RUN", "command -v TEXT", "echo TEXT"],
    *["! RUN || RUN", "time RUN", "time -p RUN", "(exec RUN)", "(exec -a TEXT RUN)", "RUN & wait"],
    *["[[ TEXT < b || ( a && TEXT ) ]] && RUN", "[[ a =~ ^(a|TEXT)$ &&\n  TEXT ]] && RUN"],
    *[
        "((RUN); RUN)",
        "A=$((RUN) | RUN)",
        "RUN;RUN",
        "cat <(RUN)",
        "A=`RUN`",
        "if !(RUN); then :; fi",
    ],
    *["cat <<X\nTEXT\nX", "cat <<-X\n\tTEXT\n\tX", "cat <<X\n\tX\nXX\nTEXT\nX", "cat <<X\nX"],
    *["cat <<'X'\n$(TEXT)\nX", 'cat << "a b"\n`TEXT`\na b', "cat <<\\X\n$(TEXT)\nX"],
    *["cat <<E'O'F\n$(TEXT)\nEOF", "cat <<1.x-*\nTEXT\n1.x-*", "cat <<''\nTEXT\n\nRUN"],
    *["cat <<X\nit's $(RUN) `RUN` \\$(TEXT)\nX", "cat <<X; RUN <<Y | RUN\nTEXT\nX\nTEXT\nY"],
    *["A=$(cat <<'X'\nTEXT ) it's\nX\n)", "A=$(cat <<X\nTEXT\nX)", "cat <<X $(\nRUN\n)\nTEXT\nX"],
    *["eval RUN", "eval 'RUN; RUN'", "bash -ec 'RUN \"; TEXT\"' TEXT", "bash <<'X'\nRUN\nX"],
    *['bash -o pipefail -c "RUN | RUN"', "echo bash -c TEXT", "echo a | xargs -n 1 RUN TEXT"],
]
BLOCKS = [
    *["if RUN; then\nBODY\nfi", "if ! RUN; then :; elif ! RUN; then :; else\nBODY\nfi"],
    *["if [[ TEXT ]] then RUN\nBODY\nfi", "if (( 1 << 2 )) then RUN\nBODY\nfi"],
    *["for x in TEXT; do RUN\nBODY\ndone", "for ((i = 1; i < 1 << 1; i++)) do RUN\nBODY\ndone"],
    *["while RUN; do\nBODY\nbreak; done", "until ! RUN; do\nBODY\nbreak; done >out"],
    *["case a in\n  TEXT) ;;\n  (TEXT|a) RUN\nBODY\n;;\nesac", "case a in a) RUN\nBODY\nesac"],
    *["case $(RUN)a\nin a) RUN ;& TEXT) RUN ;;& # it's\n*)\nBODY\n;; esac", "{ RUN\nBODY\n}"],
    *["(RUN\nBODY\n)", "(RUN\nBODY\n) & wait", "A=$(RUN\nBODY\n)", 'echo "a $(RUN\nBODY\n) TEXT"'],
    *["NAME() { RUN\nBODY\n}; NAME", "function NAME { RUN\nBODY\n}; NAME", "time { RUN\nBODY\n}"],
    *["function NAME ( ) (RUN\nBODY\n)\nNAME", "TEXT() { :; }\nBODY", "eval QUOTED"],
]
STAND_IN = '#!/bin/sh\necho "${0##*/}" >> "$RECORD"\n'


def made_up_bash(random):
    """A script, and the names of all the programs that it mentions."""
    numbers, programs = itertools.count(1), []

    def new_program():
        programs.append(f"p{next(numbers)}")
        return programs[-1]

    def statement(depth):
        function = f"f{next(numbers)}"
        fillings = {
            "RUN": new_program,
            "TEXT": new_program,
            "NAME": lambda: function,
            "BODY": lambda: body(depth + 1),
            "QUOTED": lambda: shlex.quote(body(2)),
        }
        shape = random.choice(
            random.choice([COMMANDS, STATEMENTS, BLOCKS][: 3 if depth < 2 else 2])
        )
        return re.sub("|".join(fillings), lambda found: fillings[found[0]](), shape)

    def body(depth):
        return "\n".join(statement(depth) for _ in range(random.randint(1, 4)))

    return f"n=1\n{body(0)}\n{new_program()}\n", programs
