"""Ways of writing the parts that job scripts share, and the slips that people make in them.

A style is only meant to work, and a slip is only meant to break. The oracle is told neither.
The jobs run unconfined, so nothing here may delete or kill outside its own folders and job.
"""

import re
from random import Random


class Draw:
    """The choices for one answer. It slips at one of the places that offer a slip, or at none."""

    def __init__(self, seed, slip_at=None):
        self.random, self.slip_at, self.weights = Random(seed), slip_at, []

    def __call__(self, styles, slips=()):
        slipping = len(self.weights) == self.slip_at
        self.weights.append(len(slips) ** 0.7)
        return self.random.choice(slips if slipping else styles)

    def sometimes(self, share):
        return self.random.random() < share

    def mostly(self, usual, styles, slips=()):
        return self([usual] * len(styles) + styles, slips)

    def shuffled(self, items):
        return self.random.sample(items, len(items))


def write(generator, seed):
    """One answer. A first draft shows where a slip can go, and half of the answers get one."""
    draft = generator(draw := Draw(seed))
    if draw.sometimes(0.5) or not any(draw.weights):
        return draft
    [place] = draw.random.choices(range(len(draw.weights)), draw.weights)
    return generator(Draw(seed, place))


def lines(*parts):
    return "\n".join(part for part in parts if part)


def each(text):
    """The alternatives in a block of text, which a line of `--` separates."""
    return [part.strip("\n") for part in text.split("\n--\n")]


SHORT = {
    **{"time": "t", "cpus-per-task": "c", "ntasks": "n", "nodes": "N", "partition": "p"},
    **{"array": "a", "output": "o", "job-name": "J", "nodelist": "w", "gpus": "G", "error": "e"},
}
ABBREVIATED = {
    **{"cpus-per-task": "cpus-per-t", "partition": "part", "output": "out", "job-name": "job"},
    **{"array": "arr", "signal": "sig", "mail-user": "mail-u", "ntasks-per-node": "tasks-per-node"},
}


def flag(draw, name, value):
    if value is None:
        return ""
    forms = [f"--{name}={value}"] * 4 + [f"--{name} {value}", f'--{name}="{value}"']
    if name in SHORT:
        forms += [f"-{SHORT[name]} {value}", f"-{SHORT[name]}{value}"]
    if name in ABBREVIATED:
        forms.append(f"--{ABBREVIATED[name]}={value}")
    typos = [f"--{name} = {value}", f"--{name}:{value}", f"--{name}s={value}", f"{name}={value}"]
    return draw(forms, [draw(typos)] if draw.sometimes(0.4) else [])


def minutes(draw, count, at_most=False):
    hours, rest = divmod(count, 60)
    styles = [count, f"{count}:00", *[f"{hours:02}:{rest:02}:00"] * 3, f"{hours}:{rest:02}:00"]
    styles += [f"0-{hours:02}:{rest:02}:00", f"0-{hours}:{rest}", f"0:{count * 60}"]
    if at_most:
        styles += [count - 1, "00:02:00", "3:30", "1"]
    slips = [None, f"{count}:00:00", f"{count}m", count + 1, f"{count}:01", 0, f"{count}-00"]
    slips += [f"00:{count:02}", count * 60, f"{count}min"]
    return flag(draw, "time", draw(styles, slips))


def size(draw, mib):
    styles = [f"{mib}M", f"{mib}M", mib, f"{mib}MB", f"{mib}m", f"{mib * 1024}K"]
    slips = [f"{mib}G", f"{mib}MiB", f"{mib * 2}M", f"{mib}K", f"{mib // 3}M", None]
    if mib % 1024 == 0:
        styles += [f"{mib // 1024}{unit}" for unit in ("G", "G", "G", "G", "g", "GB")]
        slips += [mib // 1024, f"{mib // 1024}000M", f"{mib // 1024}.0G", f"{mib // 1024}GiB"]
    else:
        slips.append(f"{mib / 1024:.1f}G")
    return draw(styles, slips)


def memory(draw, mib, cpus):
    """A request for this much on a node where the job has this many CPUs."""
    name, share = draw.mostly(
        ("mem", mib), [("mem", mib), ("mem-per-cpu", mib // cpus)], [("mem-per-cpu", mib * 2)]
    )
    return flag(draw, name, size(draw, share))


def count(draw, name, number, optional=False):
    styles = [number, None] if optional else [number]
    return flag(draw, name, draw(styles, [number + 1, number * 2, None]))


def header(draw, *flags):
    """The first line and the directives, in any order."""
    extra = draw.mostly(
        "",
        ["--job-name=mine", "-J 'my job'", "--no-requeue", "--export=ALL", "--error=errors-%j.txt"],
        ["--array=1-3", "--hold", "--begin=2037-01-01", "--output=logs/%j.out", "--walltime=5"],
    )
    flags = draw.shuffled([word for word in (extra, *flags) if word])
    if len(flags) > 2 and draw.sometimes(0.15):
        flags[:2] = [" ".join(flags[:2])]
    remarks = ["  # as asked", "   # don't ask for more", " "]
    body = [f"#SBATCH {word}{draw.mostly('', ['', *remarks])}" for word in flags]
    last = draw(
        ["@", "@", "@", "\n@", "# What the job needs\n@", "##SBATCH --time=9:00:00\n@"],
        ["# @", " @", "echo Starting\n@", "set -e\n@", "#@", "NAME=run1\n@"],
    )
    if body:
        body[-1] = last.replace("@", body[-1]).replace("# #SBATCH", "# SBATCH")
    first = draw.mostly(
        "#!/bin/bash",
        ["#!/usr/bin/env bash", "#!/bin/bash -e", "#! /bin/bash", "#!/usr/bin/bash", "#!/bin/sh"],
        ["", "#/bin/bash", "#!/bin/bsh", "# My job\n#!/bin/bash"],
    )
    return lines(first, *body)


OPENINGS = each(r"""
set -e
--
set -euo pipefail
--
set -x
--
echo "Job $SLURM_JOB_ID starts on $(hostname) at $(date)"
--
cd "$SLURM_SUBMIT_DIR"
--
cd "${SLURM_SUBMIT_DIR:?}" || exit 1
--
mkdir -p out && cd out && cd -
--
pushd "$HOME" >/dev/null; popd >/dev/null
--
cat <<EOF
Job: $SLURM_JOB_ID
srun python is what comes next
EOF
--
# python old_version.py 10 1
# Don't run that one.
--
ehco starting
--
start=$SECONDS
log() { printf '[%s] %s\n' "$(date +%T)" "$*" >&2; }
log starting
--
trap 'echo "ended with $?"' EXIT
--
[[ -n $SLURM_JOB_ID ]] || { echo "Submit this with sbatch" >&2; exit 1; }
--
echo "Nodes: `scontrol show hostnames | wc -l`"
--
module purge
--
which python; python --version
--
srun hostname
--
env | grep ^SLURM_ | sort > settings.txt
--
scontrol show job "$SLURM_JOB_ID" | grep -E 'TimeLimit|NumCPUs'
--
set -e
squeue --job "$SLURM_JOB_ID"
lscpu | grep 'Model name'
nproc
--
exec > "output-$SLURM_JOB_ID.txt" 2>&1
--
set -e
umask 077
ulimit -c 0
export PATH="$HOME/bin:$PATH" PYTHONUNBUFFERED=1
--
sleep 2
--
set -eu
echo "$USER runs $(basename "$0") as $SLURM_JOB_NAME in $SLURM_JOB_PARTITION on $SLURM_NODELIST"
--
set -e
notes=$(mktemp -p .)
/bin/date +%s > "$notes"
/bin/rm "$notes"
--
shopt -s nullglob
for old in *.bak; do echo "$old"; done
--
set -eE
trap 'echo "Line $LINENO failed" >&2' ERR
--
: <<'NOTE'
python first_try.py &
exit 1
NOTE
""")
BAD_OPENINGS = [
    *("exit 0", "set -e\nehco starting", "cd", 'echo "Starting', "set -u\necho $NAME"),
    *("set -e\ncd results", "if [ -d . ]; then", "mkdir -p out; cd out", "cat <<EOF\nStarting"),
    "PATH=$HOME/bin",
]
ENDINGS = ["echo Done", 'echo "Exit code: $?"', "exit 0", "exit $?", "wait", "date", "# The end"]
BAD_ENDINGS = ["exit 1", "ehco Done", "cat missing.txt", "fi"]

# Here @ stands for the command.
WRAPPINGS = each("""
time @
--
run() {
    @
}
run
--
function main { @; }
main "$@"
--
{ @; } > run.log 2>&1
--
( @ )
--
for attempt in 1 2 3; do
    @ && break
done
--
if @; then echo ok; else echo failed >&2; exit 1; fi
--
@ 2>&1 | tee run.log
--
@ &
wait
--
@ &
pid=$!
wait "$pid"
--
exec @
--
@ || exit 1
--
result=$(@)
echo "$result"
--
echo "It said: `@`"
--
timeout 1h @
--
nice -n 5 @
--
case $SLURM_JOB_ID in
    "") echo "not in a job" ;;
    *) @ ;;
esac
--
bash <<EOF
@
EOF
--
@  # the real work
--
try() { "$@" || { echo "failed: $*"; return 1; }; }
try @
--
until @; do exit 1; done
--
/usr/bin/env LC_ALL=C @
--
stdbuf -oL @ < /dev/null > /dev/null
--
began=$(date +%s)
@
echo "It took $(( $(date +%s) - began )) seconds"
--
@ > >(tee run.log)
--
@ &
for job in $(jobs -p); do wait "$job"; done
--
echo go | while read -r _; do @; done
--
@
status=$?
if [ $status -ne 0 ]; then echo "It failed" >&2; fi
exit $status
--
cat > "inner-$SLURM_JOB_ID.sh" <<'EOF'
@
EOF
source "./inner-$SLURM_JOB_ID.sh"
""")
BAD_WRAPPINGS = [
    *("@ &", "nohup @ &", "run() {\n    @\n}", "# @", "echo @", "sudo @", "@\n@", "false && @"),
    *("for i in 1 2 3; do @; done", "if [ -f missing.txt ]; then @; fi", "( @ & )\nwait"),
    *("@ > logs/run.log", "cat <<EOF\n@\nEOF", "true || @", "@ &\necho Started"),
    *("@ &\ndisown\nwait", "@\n[ $? -ne 0 ] && echo failed", "! @", "for i in {1..2}; do @; done"),
]


def _number(draw, number):
    """A line that prepares a number, and the word that gives it."""
    return draw.mostly(
        ("", number),
        [
            (f"N={number}", "$N"),
            (f"readonly SAMPLES={number}", '"${SAMPLES}"'),
            ("", f"$((10**{len(number) - 1}))"),
            (f"let n={number[:-3]}*1000", "$n"),
            ("", f"${{SAMPLES:-{number}}}"),
            (f"N=`expr {number[:-1]} \\* 10`", "$N"),
            (f"read -r N <<< {number}", '"$N"'),
            (f"declare -A size=([small]=10 [large]={number})", "${size[large]}"),
            (f"N=$(python -c 'print(10**{len(number) - 1})')", "$N"),
            (f"N=$(awk 'BEGIN {{ printf \"%d\", 1e{len(number) - 1} }}')", "$N"),
            (f"set -- {number}", '"$1"'),
            (f"echo {number} > size.txt", "$(cat size.txt)"),
        ],
        [
            *(("", wrong) for wrong in (number[:-1], f"{int(number):,}", "$N", "10**7")),
            (f"N = {number}", "$N"),
            (f"N={number}", "N"),
            (f"N={number}", "'$N'"),
        ],
    )


def python(draw, program):
    styles = [
        *(f"{start} {program}" for start in ("python3", "python -u", "env python")),
        *(f"python ./{program}", f'python "$SLURM_SUBMIT_DIR/{program}"', f"python '{program}'"),
        *(f"$(which python) {program}", f"python \\\n    {program}"),
        *(f"python -m {program[:-3]}", f'python "$(realpath {program})"'),
    ]
    slips = [program, f"./{program}", f"pyhton {program}", f"python {program[:-3]}", "python"]
    return draw.mostly(f"python {program}", styles, [*slips, f"python {program.capitalize()}"])


def call(draw, start, *arguments):
    """The lines that run a command once. A first argument that is a number is restyled too."""
    before, arguments = "", list(arguments)
    if arguments and arguments[0].isdigit():
        before, arguments[0] = _number(draw, arguments[0])
    slips = [[*arguments, "4"], arguments[:-1], arguments[::-1]] if arguments else [["extra"]]
    words = " ".join(draw([arguments], slips))
    prepare, command = draw(
        [
            *[("", f"{start} {words}")] * 7,
            (f"args=({words})", f'{start} "${{args[@]}}"'),
            (f"command=({start} {words})", '"${command[@]}"'),
        ]
    )
    wrapping = draw(["@"] * 8 + WRAPPINGS, BAD_WRAPPINGS)
    return lines(before, prepare, re.sub(r"(?<!\$)@", lambda _: command.strip(), wrapping))


def script(draw, flags, *commands):
    return lines(
        header(draw, *flags) + draw(["", "\n"]),
        draw.mostly("", OPENINGS, BAD_OPENINGS),
        *commands,
        draw.mostly("", ENDINGS, BAD_ENDINGS),
    )
