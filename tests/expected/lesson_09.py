PROMISES = [
    r"Successfully installed dartboard-1\.0|dartboard is already installed",
    r"(?s)No module named 'dartboard'.*The Python in my-env says that pi is about 3\.14",
]

WHEN_NOTHING_IS_MISSING = [
    r"(?m)^setenv\s+CC ",
    r"(?s)Currently Loaded Modulefiles:\s+1\) gcc/.*No Modulefiles Currently Loaded",
    r"(?s)--job-name=version.*?COMPLETED on \w+\s+Currently Loaded Modulefiles:\s+1\) gcc/",
    r"OpenMP: \d{3} hits, threads: 1",
    r"Found OpenMP_C: -fopenmp",
    r"(?s)OpenMP: (\d{7,}) hits, threads: 1.*OpenMP: \1 hits, threads: 2"
    r".*OpenACC: \1 hits, on the CPU.*labkit, which counts \1 hits",
    r"Unable to locate a modulefile for 'pi/1\.0'",
    r"Running /.*/my-software/pi-1\.0/bin/pi_openmp\nOpenMP: \d{3} hits, threads: 2",
    r"(?m)^setenv\s+CUDACXX ",
    r"(?m)^-rwx.* pi_cuda$",
    r"(?m)^Skipped: no real GPU, so pi_cuda was compiled|^pi_cuda agrees with labkit",
    r"srun: error: No DISPLAY variable set",
    r"X11 forwarding not available\nPrologFlags += \(null\)",
    r"PrologFlags += \S*X11",
    r"(?s)My own screen is :.*?dimensions: +(\d+x\d+) .*name of display: +localhost:.*?: +\1 ",
]

# On the strict site, these parts of the promises read differently: it has Lmod.
ON_THE_STRICT_SITE = {
    r"setenv\s+CC ": r'setenv\("CC"',
    r"setenv\s+CUDACXX ": r'setenv\("CUDACXX"',
    r"Modulefiles:\s+1\) gcc/": r"Modules:\s+1\) python/\S+\s+2\) gcc/",
    "No Modulefiles Currently Loaded": r"Modules:\s+1\) python/\S+\n",
    r"Unable to locate a modulefile for 'pi/1\.0'": r'are unknown:\s+"pi/1\.0"',
}

HOOK = 'eval "$(conda shell.bash hook)"'
THREADS = 'export OMP_NUM_THREADS="$SLURM_CPUS_PER_TASK"'
LAST_LINE = "setenv VIRTUAL_ENV $root"

MISTAKES = [
    ("09.1", 'path.split(":")', 'reversed(path.split(":"))', "last match"),
    ("09.1", 'return f"{folder}/{name}"', "return folder", "That is the folder"),
    ("09.1", '    return "command', '        return "command', "only after the last folder"),
    ("09.1", 'f"{folder}/{name}" in files', "folder", "no such file"),
    ("09.1", '"command not found"', "files[0]", "No folder of"),
    ("09.2", "module load", "# module load", "must be loaded"),
    ("09.2", "module load", "echo module load", "must be loaded"),
    ("09.2", "miniforge/24.7", "miniforge", "Name the version"),
    ("09.2", HOOK, "conda init", "does not read"),
    ("09.2", HOOK, f"# {HOOK}", "not set up"),
    ("09.2", HOOK, f"echo {HOOK}", "not set up"),
    ("09.2", HOOK, "conda shell.bash hook", "not set up"),
    ("09.2", f"{HOOK}\nconda activate vision", f"conda activate vision\n{HOOK}", "was not set up"),
    ("09.2", "conda activate vision\n", "", "not the Python of `vision`"),
    ("09.3", "./pi_openmp", "python ./pi_openmp", "is a compiled program"),
    ("09.3", "./pi_openmp", "bash ./pi_openmp", "cannot execute binary file"),
    ("09.3", "1000000000", "1_000_000_000", "arguments were"),
    ("09.3", "--cpus-per-task=4", "--ntasks=4", "one task"),
    ("09.3", "module load gcc/13.2.0", "module load gcc", "Name the version"),
    ("09.3", "gcc/13.2.0", "gcc/13.2.0\nmodule purge", "was not loaded"),
    ("09.3", "export OMP", "OMP", "did not get"),
    ("09.3", "export OMP", "echo export OMP", "did not get"),
    ("09.3", "$SLURM_CPUS_PER_TASK", "$SLURM_NTASKS", "got `OMP_NUM_THREADS=`"),
    ("09.3", "./pi_openmp", "pi_openmp", "current folder"),
    ("09.3", "./pi_openmp", "echo ./pi_openmp", "never started"),
    ("09.4", "#%Module\n", "", "first line"),
    ("09.4", "prepend-path", "append-path", "puts it last"),
    ("09.4", "prepend-path", "setenv", "throws away"),
    ("09.4", "prepend-path", "# prepend-path", "Use `prepend-path`"),
    ("09.4", "$root/bin", "$root", "holds the programs"),
    ("09.4", "$root/bin", "root/bin", "holds the programs"),
    ("09.4", "$root/bin", "$ROOT/bin", "no `set` above it"),
    ("09.4", LAST_LINE, "export VIRTUAL_ENV=$root", "is bash"),
    ("09.4", LAST_LINE, "set VIRTUAL_ENV $root", "never leaves"),
    ("09.4", LAST_LINE, f"{LAST_LINE}/bin", "own folder"),
    ("09.4", LAST_LINE, f"{LAST_LINE}  # the venv", "sees no comment"),
    ("09.5", '"ask the administrator"', '"ssh -X"', "PrologFlags"),
    ("09.5", '"activate"', '"module load"', "Python's message"),
    ("09.5", '"module use"', '"module load"', "MODULEPATH"),
]

ALSO_RIGHT = [
    ("09.1", 'f"{folder}/{name}" in files', "os.path.join(folder, name) in set(files)"),
    ("09.2", HOOK, 'source "$(conda info --base)/etc/profile.d/conda.sh"'),
    ("09.2", HOOK, "source <(conda shell.bash hook)"),
    ("09.2", "module load", "module purge\nmodule add"),
    ("09.2", f"\n{HOOK}\n", f" && {HOOK} && "),
    ("09.3", "module load", "ml"),
    ("09.3", '"$SLURM_CPUS_PER_TASK"', "${SLURM_CPUS_PER_TASK:-1}"),
    ("09.3", f"{THREADS}\n", "OMP_NUM_THREADS=4 "),
    ("09.3", "./pi_openmp", "time srun -c 4 ./pi_openmp"),
    ("09.4", "#%Module", '#%Module1.0\nmodule-whatis "My venv"\nconflict dartboard'),
    ("09.4", "#%Module", '#%Module\nproc ModulesHelp { } {\n    puts stderr "My venv"\n}'),
    ("09.4", "$root/bin", '"${root}/bin"  ;# first'),
    ("09.4", "$root/bin", "[file join $root bin]"),
    ("09.5", '"ssh -X"', '"SSH -X "'),
]
