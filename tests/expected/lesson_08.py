PROMISES = [
    r"srun: Step created for",
    r"(?m)^ *\d+\.2 +\d+ \d{4}-",
    r"(?s)Job \d+: FAILED on \w+, exit code 1\n.*The other step has finished",
    r"--dependency=afterok:\d+",
    r"(?s)3 parts have ([\d,]+) hits in all.*One process counts \1 hits",
    r"(?m)(^ *\d+_\d +COMPLETED .*\n){3}",
    r"(?m)^part-\d+_2\.out:Part 2 has",
    r"\d+_\[[12]-99%2\] +PENDING",
    r"(?m)^After scancel \d+, no task is left",
    r"Job \d+: FAILED.*\nJob \d+: CANCELLED",
    r"\d+_2\|FAILED",
    r"ValueError: .*'25O0000'",
    r"_2 alone: 3 parts have",
    r"(\d) of \1 points completed",
    r"(?s)Job \d+: TIMEOUT.*DUE TO TIME LIMIT",
    r'surprised\.json:.*"done": 0,',
    r"(?s)Saved: (\d{1,3}) of 1000 pieces.*Starting with \1 pieces done\nSaved: 1000 of 1000",
    r"(?s)shared: 1 CPUs on (\w+).*exclusive: 4 CPUs on \1",
]

# On the strict site, these parts of the promises read differently.
ON_THE_STRICT_SITE = {r"\d+_\[[12]-99%2": r"(?s)so the array has 4 tasks.*\d+_\[[12]-3%2"}

STEP = "srun --ntasks=1 --cpus-per-task=2 --exact --mem=1G python simulate.py"
BOTH_STEPS = f"{STEP} hot &\n{STEP} cold &"
FILE = '"data_${SLURM_ARRAY_TASK_ID}.csv"'
ARRAY = """1-50%5
#SBATCH --output=analyse-%A_%a.out
#SBATCH --cpus-per-task=1
#SBATCH --mem=500M
#SBATCH --time=00:10:00
python analyse.py """
PAIR = "sizes[index // len(seeds)], seeds[index % len(seeds)]"

MISTAKES = [
    ("08.1", "--mem=1G", "--mem=0", "got 2G of the job's 2G"),
    ("08.1", "hot &", "hot", "End each `srun` line with `&`"),
    ("08.1", "hot &", "hot &&", "End each `srun` line with `&`"),
    ("08.1", "hot &", "hot &\nwait", "only after the first had ended"),
    ("08.1", "\nwait", "\n# wait", "a `wait` with no argument"),
    ("08.1", "\nwait", "\necho wait", "a `wait` with no argument"),
    ("08.1", "--ntasks=1 ", "", "a copy for each task"),
    ("08.1", "--cpus-per-task=2 --exact", "--exact", "got 1 of the job"),
    ("08.1", " --mem=1G", "", "got 2G"),
    ("08.1", "--mem=1G", "--mem=2G", "got 2G"),
    ("08.1", "--exact", "--overlap", "the same CPUs"),
    ("08.1", f"{STEP} hot", "python simulate.py hot", "so that it is a step"),
    ("08.1", f"{STEP} hot", f"echo {STEP} hot", "started once"),
    ("08.1", "cold", "hot", "were `hot` and `hot`"),
    ("08.2", "1-50", "0-50", "both ends"),
    ("08.2", "1-50", "0-49", "data_0.csv"),
    ("08.2", "%5", "", "only five"),
    ("08.2", "%A_%a", "%A", "writes to the one file"),
    ("08.2", "%A_%a", "$SLURM_ARRAY_TASK_ID", "no variables"),
    ("08.2", "--cpus-per-task=1", "--cpus-per-task=5", "each array task"),
    ("08.2", FILE, "data_1.csv  # $SLURM_ARRAY_TASK_ID", "50 tasks were given"),
    ("08.2", FILE, FILE.replace('"', "'"), "single quotes"),
    ("08.2", FILE, "data_%a.csv", "50 tasks were given"),
    ("08.2", FILE, "$SLURM_ARRAY_TASK_ID", "was given `1`"),
    ("08.2", "python", "echo python", "never started"),
    ("08.3", '!= "COMPLETED"', '== "FAILED"', "`TIMEOUT`"),
    ("08.3", "!=", "==", "went well"),
    ("08.3", 'task.split("_")[1]', "task", "only the index"),
    ("08.3", 'task.split("_")[1]', "task[-1]", "more than one digit"),
    ("08.3", 'task.split("_")[1]', "str(lines.index(line))", "from the id"),
    ("08.3", '",".join(indices)', "indices", "one text"),
    ("08.3", '","', '", "', "no spaces"),
    ("08.4", "index // len(seeds)", "index % len(sizes)", "the same pair"),
    ("08.4", PAIR, "seeds[index % len(seeds)], sizes[index // len(seeds)]", "then one from"),
    ("08.4", PAIR, "divmod(index, len(seeds))", "a value from `sizes`"),
    ("08.5", "srun ", "", "only steps"),
    ("08.5", "srun ", "echo srun ", "never started"),
    ("08.5", "@300", "@5", "seconds"),
    ("08.5", "@300", "", "seconds"),
    ("08.5", "USR1", "TERM", "asks for `TERM`"),
    ("08.5", "USR1", "B:USR1", "only the script's bash"),
    ("08.5", "#SBATCH --signal=USR1@300\n", "", "Ask for the signal"),
]

ALSO_RIGHT = [
    ("08.1", "--ntasks=1 --cpus-per-task=2 --exact --mem=1G", "-N1 -n 1 -c2 --mem-per-cpu=512M"),
    ("08.1", "--cpus-per-task=2 --exact", '--cpus-per-task="$SLURM_CPUS_PER_TASK" --exact'),
    ("08.1", "cold &", "cold"),
    ("08.1", "hot &", "hot > hot.txt 2>&1 &"),
    ("08.1", BOTH_STEPS, f'for case in hot cold; do\n    {STEP} "$case" &\ndone'),
    ("08.1", f"{STEP} hot", 'half="-n1 -c2 --exact --mem=1G"\nsrun $half python simulate.py hot'),
    ("08.2", FILE, "data_$SLURM_ARRAY_TASK_ID.csv"),
    ("08.2", f"python analyse.py {FILE}", f'file={FILE}\nsrun python3 -u analyse.py "$file"'),
    ("08.2", ARRAY + FILE, ARRAY.replace("1-50", "0-49") + "data_$((SLURM_ARRAY_TASK_ID + 1)).csv"),
    ("08.2", "#SBATCH --output=analyse-%A_%a.out\n", ""),
    ("08.3", '",".join(indices)', '",".join(sorted(indices))'),
    ("08.3", 'state != "COMPLETED"', '"COMPLETED" not in line'),
    ("08.4", PAIR, "sizes[index % len(sizes)], seeds[index // len(sizes)]"),
    ("08.4", PAIR, "[[size, seed] for size in sizes for seed in seeds][index]"),
    ("08.5", "USR1", "SIGUSR1"),
    ("08.5", "USR1@300\nsrun", "B:USR1@300\nexec"),
    ("08.5", "srun python", "srun --ntasks=1 python3 -u"),
]
