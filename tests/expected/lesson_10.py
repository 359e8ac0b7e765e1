NEXT = r"(?:(?!\n\$ ).)*"  # anything before the next command

PROMISES = [
    r"(?m)^1024 +\d\.\d+ +\d\.\d+$",
    r"(?s)COMPLETED on cpu\d\nWorking on cpu\d in \S+/scratch/cpu\d/darts\.\w+\nCounted 78\d\d ",
    r"(?s)no_trap\.sh\nJob \d+: CANCELLED.*?\$ srun .*? ls -sh \S+\ntotal.*?inside\.tmp",
    rf"(?s) trap\.sh\nJob \d+: CANCELLED{NEXT}\n\$ srun {NEXT}ls: cannot access",
    rf"(?s) trap\.sh\nJob \d+: FAILED{NEXT}Counted{NEXT}cp: can{NEXT}\n\$ srun {NEXT}ls: cannot",
    rf"(?s)keep\.sh\nJob \d+: FAILED{NEXT}The copy failed\. The results are kept on cpu\d in",
    r"Rescued: 78\d\d hits",
    r"Copying the results from \S+/scratch/cpu\d/job\.\w+ on cpu\d",
    r"Staged: 78\d\d hits",
    r"Line 4, error .*qsub refuses mem=1\.5gb",
    r"Not submitted: .* has Slurm",
]

_TRAP = "trap 'rm -rf \"$folder\"' EXIT TERM\n"
_COPY = 'cp hits.txt "$SLURM_SUBMIT_DIR"'
_END = f'trap - EXIT TERM\n{_COPY}\nrm -rf "$folder"'
_WORK = 'cp count_darts.py darts.txt "$folder"\ncd "$folder"\npython3 count_darts.py\n'

MISTAKES = [
    ("10.1", '"archive"', '"scratch"', "purged"),
    ("10.1", 'talk": "home"', 'talk": "archive"', "quick to reach"),
    ("10.2", "size_mb / shared_speed + ", "", "copy to scratch takes time"),
    ("10.2", "direct - staged", "staged - direct", "sign"),
    ("10.2", "direct - staged", "max(0, direct - staged)", "negative"),
    ("10.3", "srun --nodelist=node17 --time=5 ", "", "cannot see that disk"),
    ("10.3", "--nodelist=node17 ", "", "own disk"),
    ("10.3", "hits.txt .", "hits.txt", "then where to"),
    ("10.3", "/scratch/darts.k3Qx9a/", "", "whole path"),
    ("10.4", '-rf "$folder"', '-rf "$SCRATCH"/darts.*', "another job had left"),
    ("10.4", 'cd "$folder"\n', "", "to scratch before the program"),
    ("10.4", _TRAP + _WORK, _WORK + _TRAP, "After a cancel"),
    ("10.4", _TRAP, f"# {_TRAP}", "After a cancel"),
    ("10.4", "EXIT TERM", "TERM", "program had failed"),
    ("10.4", "trap - EXIT TERM\n", "", "deleted the only"),
    ("10.4", "trap - EXIT TERM", "echo trap - EXIT TERM", "deleted the only"),
    ("10.4", _END, f"trap - EXIT TERM\n{_COPY}", "All went well"),
    ("10.4", _END, f"{_COPY} || (trap - EXIT; exit 1)", "deleted the only"),
    ("10.4", _END, f"{_COPY} || trap - EXIT", "exit code 0"),
    ("10.4", _END, f"if ! {_COPY}; then trap - EXIT; exit 1", "unexpected end of file"),
    ("10.4", " in $folder", "", "say where"),
    ("10.5", "#PBS -l select=1:ncpus=2:", "#PBS -l select=2:ncpus=1:", "one chunk"),
    ("10.5", ":mem=1gb:scratch_local=2gb", ":scratch_local=2gb\n#PBS -l mem=1gb", "in the chunk"),
    ("10.5", ":scratch_local=2gb", "", "scratch_local"),
    ("10.5", "00:10:00", "10", "seconds"),
    ("10.5", "00:10:00", "00:10:00  # ten minutes", "line of its own"),
    ("10.5", 'cd "$PBS_O_WORKDIR"\n', "", "starts in your home"),
    ("10.5", 'hits.txt "$PBS_O_WORKDIR"', 'hits.txt "$SLURM_SUBMIT_DIR"', "PBS does not set"),
    ("10.5", "python3", "echo python3", "never started"),
    ("10.5", "trap - EXIT TERM\n", "", "deleted the only"),
]

ALSO_RIGHT = [
    ("10.1", '"archive"', '"Archive"'),
    ("10.2", "direct - staged", "size_mb * ((passes - 1) / shared_speed - passes / local_speed)"),
    ("10.3", "--nodelist=node17 --time=5 cp", "-w node17 -p normal cp -v"),
    ("10.3", "srun --nodelist=node17 --time=5 cp ", "scp node17:"),
    ("10.4", _END, f'{_COPY} || {{ trap - EXIT; echo "Kept" >&2; exit 1; }}'),
    ("10.4", _END, f"if ! {_COPY}; then\n  trap '' 0\n  exit 2\nfi"),
    ("10.4", _END, 'trap - EXIT\nmv ./hits.txt "$SLURM_SUBMIT_DIR/" && rm -r "${folder:?}"'),
    ("10.4", _TRAP, 'function tidy {\n  rm -rf -- "$folder"\n}\ntrap tidy EXIT\n'),
    (
        "10.4",
        _TRAP + _WORK + _END,
        f'tidy() {{ if [ "$keep" != 1 ]; then rm -rf $folder; fi; }}\ntrap tidy EXIT\n{_WORK}'
        f"keep=1\n{_COPY}\nkeep=0",
    ),
    ("10.5", "ncpus=2:mem=1gb", "mem=1024mb:ncpus=2"),
    ("10.5", "\n#PBS -l walltime=00:10:00", " -l walltime=10:00 -q default"),
    ("10.5", "trap clean_scratch", "trap 'rm -rf \"${SCRATCHDIR:?}\"/*'"),
    (
        "10.5",
        'cp count_darts.py darts.txt "$SCRATCHDIR"\ncd "$SCRATCHDIR"',
        "cd $SCRATCHDIR || exit 1\ncp $PBS_O_WORKDIR/*.py ${PBS_O_WORKDIR}/darts.txt .",
    ),
]
