from tests.expected import rungs

PROMISES = [
    r"1,000 +999 ",
    r"generator (\[.*?\]) .*\n.*generator \1",
    r"(?s)alone: +{hits} hits.*4 workers: {hits} hits",
    *rungs("4,000,000", "my pool", "my prange", "labkit threads, 4 workers"),
]

MISTAKES = [
    ("04.1", "int(", "str(", "are text"),
    ("04.1", '.get("SLURM_CPUS_PER_TASK", 1)', '["SLURM_CPUS_PER_TASK"]', "KeyError"),
    ("04.2", "size + 1 if part < extra else size", "size", "remainder is lost"),
    ("04.2", "size + 1 if part < extra", "size + extra if part == 0", "Spread the remainder"),
    ("04.2", "(start, count)", "(start, start + count)", "not a start and an end"),
    ("04.3", "seed, start)", "seed)", "same samples"),
    ("04.3", "seed, start)", "seed + worker, start)", "same seed"),
    ("04.3", "count_hits(count, seed, start)", "count_hits(samples, seed)", "only its share"),
    ("04.4", "10000000 1", "10000000 1 >pi_stream.py", "never started"),
    ("04.4", "python pi", "bash pi", "syntax error"),
    ("04.4", "--ntasks=1", "--ntasks=3", "one task"),
    ("04.4", "900M", "300M", "needs 900M"),
    ("04.4", "#SBATCH --mem", "    #SBATCH --mem", "sbatch ignores"),
    ("04.4", "#!/bin", "#!bin", "first line"),
    ("04.4", " 10000000 1", "", "arguments were none"),
    ("04.4", "python", "...\npython", "Delete the `...`"),
    ("04.4", "python", "sbatch python", "is not written in it"),
    ("04.5", "1 / (serial + (1 - serial) / workers)", "serial + (1 - serial) / workers", "time"),
]

ALSO_RIGHT = [
    ("04.1", '.get("SLURM_CPUS_PER_TASK", 1)', '.get("SLURM_CPUS_PER_TASK") or "1"'),
    ("04.2", "part < extra", "part >= parts - extra"),
    ("04.3", "count_hits(count, seed, start)", 'count_hits(count, seed, start, backend="python")'),
    ("04.4", "10000000", "10_000_000"),
    ("04.4", "--mem=900M", "--mem-per-cpu=300"),
    ("04.5", "1 / (serial + (1 - serial) / workers)", "workers / (1 + serial * (workers - 1))"),
]
