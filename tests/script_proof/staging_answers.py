"""Write answers to the two exercises that compute in scratch: 10.4 for Slurm, and 10.5 for PBS.

Every `rm` here names one variable and nothing after it, so an empty variable deletes nothing.
"""

import labkit
from labkit.model.site import Scratch, Site
from labkit.schedulers.templates import render
from tests.script_proof.styles import each, header, lines, minutes

# In these, FOLDER is the folder in scratch, BACK the folder of submission, NODE the node's name,
# CLEAN the command that cleans, OFF the one that switches the trap off, and COPY the copy back.
TRAPS = [
    *["trap 'CLEAN' EXIT TERM"] * 3,
    *("trap 'CLEAN' EXIT", "trap 'CLEAN' 0 15", "trap 'CLEAN' SIGTERM SIGINT EXIT"),
    "tidy() {\n    CLEAN\n}\ntrap tidy EXIT TERM",
    "function tidy { echo Cleaning; CLEAN; }\ntrap tidy EXIT\ntrap 'exit 143' TERM",
]
BAD_TRAPS = [
    *("", "trap 'CLEAN' TERM", "trap 'CLEAN' EXIT TERM ERR", "trap 'CLEAN' ERR"),
    *("trap 'echo CLEAN' EXIT TERM", "trap tidy EXIT TERM", "trap 'CLEAN'", "trap 'CLEAN' KILL"),
]
STAGING_IN = [
    *["cp count_darts.py darts.txt FOLDER"] * 3,
    "cp BACK/{count_darts.py,darts.txt} FOLDER/",
    'for file in count_darts.py darts.txt; do\n    cp "$file" FOLDER\ndone',
    'inputs=(count_darts.py darts.txt)\ncp -v "${inputs[@]}" FOLDER',
    "cp -t FOLDER *.py *.txt",
    "/bin/cp -- BACK/count_darts.py BACK/darts.txt FOLDER",
    "install -m 644 count_darts.py darts.txt FOLDER",
    "tar cf - count_darts.py darts.txt | tar xf - -C FOLDER",
]
BAD_STAGING_IN = ["", "cp count_darts.py FOLDER", "cp count_darts.py dart.txt FOLDER"]
COMPUTING = [
    *["cd FOLDER\npython3 count_darts.py"] * 3,
    *("cd FOLDER\ntime python3 count_darts.py", "pushd FOLDER\npython3 count_darts.py"),
    *(
        "cd FOLDER || exit 1\npython count_darts.py || exit 1",
        "cd FOLDER; python3 ./count_darts.py",
    ),
    "cd FOLDER\npython3 count_darts.py &\nwait $!",
    "set -o pipefail\ncd FOLDER\npython3 -u count_darts.py 2>&1 | tee run.log",
    "cd FOLDER\nls -l\npython3 count_darts.py > counted.log\ntest -s hits.txt",
    "cd FOLDER\npython3 BACK/count_darts.py",
    "compute() { cd FOLDER && python3 count_darts.py; }\ncompute",
    "cd FOLDER\nif ! python3 count_darts.py; then\n    echo failed >&2\n    exit 1\nfi",
]
BAD_COMPUTING = [
    *("python3 count_darts.py", "cd FOLDER\npython3 count_darts.py &", "cd FOLDER"),
    *("cd FOLDER\npython3 count_darts.py || true", "cd FOLDER\nehco go\npython3 count_darts.py"),
    *("(cd FOLDER)\npython3 count_darts.py", "cd FOLDER\npython3 count_darts.py | tee run.log"),
    "cd FOLDER && python3 count_darts.py",
]
STAGING_OUT = each("""
OFF
COPY
CLEAN
--
OFF
if COPY; then
    CLEAN
else
    echo "The copy failed. The results are kept on NODE in" FOLDER
    exit 1
fi
--
OFF
COPY || { echo "Kept on NODE:" FOLDER >&2; exit 2; }
CLEAN
--
OFF
COPY && CLEAN
--
OFF
if ! COPY; then
    cat >&2 <<EOF
No room at home. See FOLDER on NODE.
EOF
    exit 1
fi
cd BACK
CLEAN
--
OFF
status=0
COPY || status=$?
if (( status == 0 )); then CLEAN; fi
exit $status
--
COPY || { OFF; echo "Kept on NODE in" FOLDER; exit 1; }
--
OFF
cd -
cp FOLDER/hits.txt .
CLEAN
--
OFF
for try in 1 2 3; do
    if COPY; then CLEAN; exit 0; fi
done
echo "Kept on NODE in $PWD"
exit 1
--
trap 'echo "Kept on NODE in $(pwd)"' EXIT TERM
COPY
OFF
CLEAN
""")
BAD_STAGING_OUT = [
    *("COPY", "COPY\nOFF\nCLEAN", "OFF\nCOPY", "OFF\nCLEAN\nCOPY", "OFF\nCOPY || true\nCLEAN"),
    *("OFF\nCLEAN", "OFF\nif COPY; then CLEAN; else echo Kept on NODE in FOLDER; fi"),
    *("COPY || { echo Kept on NODE in FOLDER; exit 1; }", "OFF\nCOPY || CLEAN"),
    *("OFF\nCOPY &\nwait\nCLEAN", "OFF\nset +e\nCOPY\nCLEAN"),
]
COPIES = [
    *["cp hits.txt BACK"] * 3,
    *("cp FOLDER/hits.txt BACK/", "cp -p hits.txt BACK/hits.txt", "mv hits.txt BACK"),
    "/bin/cp -f hits.txt BACK",
    "cat hits.txt > BACK/hits.txt",
]
BAD_COPIES = ["cp hits.txt .", "cp hits.txt ~", "cp hit.txt BACK", "cp hits.txt BACK/darts_out/"]


def _staging(draw, words, before):
    off = draw.mostly(
        "trap - EXIT TERM",
        ["trap - EXIT", "trap '' EXIT TERM", "trap - TERM EXIT INT", "trap -- - 0 15"],
        ["trap - TERM", "(trap - EXIT TERM)"],
    )
    say = draw(['echo "Working on NODE in" FOLDER', "printf '%s:%s\\n' NODE FOLDER"], [""])
    trap, stage_in = draw(TRAPS, BAD_TRAPS), draw(STAGING_IN, BAD_STAGING_IN)
    compute = draw(COMPUTING, BAD_COMPUTING)
    middle = draw(
        [[say, trap, stage_in, compute], [trap, say, stage_in, compute]],
        [[say, stage_in, compute, trap], [say, trap, compute, stage_in]],
    )
    strict = draw(["set -e", "set -e", "set -eu", "set -o errexit", "set -euo pipefail"], [""])
    text = lines(strict, before, *middle, draw(STAGING_OUT, BAD_STAGING_OUT))
    for word, meaning in {"OFF": off, "COPY": draw(COPIES, BAD_COPIES), **words}.items():
        text = text.replace(word, meaning)
    return text


def _from_the_template(draw, scheduler, folder, **request):
    site = Site(version=1, name="site", scheduler=scheduler, scratch=Scratch(folder=folder))
    job = labkit.Job(
        command="python3 count_darts.py",
        name=draw(["job", "darts", "careful"]),
        template="staged",
        inputs=["count_darts.py", "darts.txt"],
        results=["hits.txt"],
        time="00:10:00",
        **request,
    )
    return render(job, site)


def careful(draw):
    if draw.sometimes(0.04):
        return _from_the_template(draw, "slurm", "$SCRATCH")
    name = draw(["folder", "folder", "WORK", "tmp_dir"])
    make = draw.mostly(
        '@=$(mktemp -d "$SCRATCH/darts.XXXXXX")',
        [
            '@=`mktemp -d "$SCRATCH/darts.XXXXXX"`',
            '@="$(mktemp --directory -p "$SCRATCH")"',
            '@=$SCRATCH/darts.$SLURM_JOB_ID\nmkdir -p "$@"',
            '@=$(mktemp -d "${SCRATCH:-/tmp}/darts.XXXXXX")',
        ],
        [
            '@=$(mktemp "$SCRATCH/darts.XXXXXX")',
            '@=$(mktemp -d "$HOME/darts.XXXXXX")',
            "@=$SCRATCH/darts.$SLURM_JOB_ID",
        ],
    )
    words = {
        "CLEAN": draw(
            ["rm -rf FOLDER", "rm -rf -- FOLDER", "/bin/rm -fr FOLDER"],
            ["rm -f FOLDER", 'rm -rf "${SCRATCH:?}"/darts.* FOLDER'],
        ),
        "FOLDER": draw([f'"${name}"', f'"${name}"', f'"${{{name}:?}}"', f"${name}"]),
        "BACK": draw(['"$SLURM_SUBMIT_DIR"', "${SLURM_SUBMIT_DIR}"]),
        "NODE": draw(["$SLURMD_NODENAME", "$(hostname)"]),
    }
    return lines(header(draw, minutes(draw, 10)), _staging(draw, words, make.replace("@", name)))


def _pbs_header(draw):
    chunk = [
        draw(["ncpus=2"], ["ncpus=1", "cpus=2", ""]),
        draw(["mem=1gb", "mem=1gb", "mem=1024mb", "mem=1GB"], ["mem=1", "mem=1000mb", "mem=2gb"]),
        draw(["scratch_local=2gb", "scratch_local=2048mb"], ["", "scratch_local=2", "scratch=2gb"]),
    ]
    select = ":".join([draw(["select=1"], ["select=2"]), *filter(None, draw.shuffled(chunk))])
    time = draw(["00:10:00", "00:10:00", "0:10:00", "10:00", "600"], ["10", "10:00:00", "10m"])
    requests = draw(
        [
            *[f"#PBS -l {select}\n#PBS -l walltime={time}"] * 2,
            f"#PBS -l walltime={time}\n\n# One chunk\n#PBS -l {select}",
            f"#PBS -l {select},walltime={time}",
            f"#PBS -l {select} -l walltime={time}",
        ],
        [
            f"#PBS -l {select}",
            f"#PBS -l {select}\nset -e\n#PBS -l walltime={time}",
            f"#PBS -l {select}\n# PBS -l walltime={time}",
            f"#PBS -l {select}\n#PBS -l walltime={time}  # ten minutes",
            "#SBATCH --cpus-per-task=2 --mem=1G --time=10",
        ],
    )
    return lines("#!/bin/bash", draw(["", "#PBS -N darts", "#PBS -N darts\n#PBS -j oe"]), requests)


def for_pbs(draw):
    words = {
        "CLEAN": draw(["clean_scratch"], ["clean-scratch"]),
        "FOLDER": draw(['"$SCRATCHDIR"', "$SCRATCHDIR", '"${SCRATCHDIR:?}"'], ['"${SCRATCH:?}"']),
        "BACK": draw(['"$PBS_O_WORKDIR"', "${PBS_O_WORKDIR}"], ['"${SLURM_SUBMIT_DIR:?}"']),
        "NODE": draw(["$HOSTNAME", "$HOSTNAME", "$(hostname)"]),
    }
    return lines(_pbs_header(draw), _staging(draw, words, draw(["cd BACK"], [""])))
