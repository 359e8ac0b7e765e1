"""Batch scripts as people write and miswrite them, drawn from a seeded generator.

What they ask for always fits the practice cluster, so its sbatch refuses only what is miswritten.
"""

# For each option: its spellings, values that are right, and values that are wrong.
OPTIONS = [
    (
        "--time -t",
        "5 90:00 1:30 0:45 1:2:3 0-1 0-1:30 0-0:0:61 1- 007",
        "1h 1.5 5: :5 1:2:3:4 +5 $T",
    ),
    ("--mem", "100 2G 1gb 300Mb 1500K +5 1g", "4.2G 1GiB 1P 100B lots 1,5G <MEM>"),
    ("--mem-per-cpu --mem-per-c", "100 200M", "0.5G x"),
    ("--cpus-per-task -c --cpus-per-t", "1 2 02 +2", "0 2.0 two 2k -1 $N"),
    ("--ntasks -n", "2 +2", "0 <N> 1.5"),
    ("--nodes -N", "1 2 1-2", "x 2-1 1-"),
    ("--job-name -J --job", """pi 'a_b' "it's" a\\#b é a#b $USER "x"y'z' -n""", "'open"),
    ("--partition -p --part", "normal", ""),
    ("--array -a", "0-3 1,3 0-9:3 1-4%2 7 [1-3] 1,,2", "1- 5-1 1..5 1-5:0 1:5 $N {1..3}"),
    ("--output -o --out", "a.out %x-%j.out logs/x $HOME/x", ""),
    ("--mail-type", "END end,fail ALL NONE END,x TIME_LIMIT_90", "FINISH begin;end"),
    ("--begin -b", "now+1hour 16:00 tomorrow 2036-01-31T08:00 now+60", "soon later"),
    ("--dependency -d", "singleton", "afterok:$ID afterok after_ok:1"),
    ("--signal", "B:USR1@60 TERM 10@5", "USR1@x B:"),
    ("--open-mode", "append truncate a", "new"),
    ("--gres", "none", "gpu: 1 gpu:1.5"),
    ("--time-min", "1", "1m"),
    ("--kill-on-invalid-dep", "yes no", "maybe"),
    ("--comment", "'a,b' x=y", ""),
]
RIGHT_LINES = [
    *["", "#", "# a comment", "   ", "\t# indented", "##SBATCH --mem=99G", "#SBATCH", "\f"],
    *["#SBATCH --requeue", "#SBATCH -Qv", "#SBATCH --nice=5", "#SBATCH -J 'a b'", "#SBATCH-t9"],
    *["# SBATCH -t 11", " #SBATCH -t 12", "#sbatch -t 13", "#SLURM -t 14", "#SBATCH # -t 15"],
    *["set -e", "\xa0", "#SBATCH -t 16 '' -t 17", "#SBATCH --ignore-pbs", "#SBATCH -t\n#SBATCH 18"],
    *["#PBS -l walltime=0:19:00", "#PBS -N pbs -j oe", "#PBS -l walltime=20", "#BSUB -W 21"],
    *["#PBS -l nodes=2:ppn=1", "#PBS -l select=1:ncpus=2:mpiprocs=2", "#BSUB -J lsf"],
]
WRONG_LINES = [
    *["#SBATCH --cpu-per-task=2", "#SBATCH --cpus=2", "#SBATCH –mem=1G", "#SBATCH --time = 5"],
    *["#SBATCH mem=1G", "#SBATCH --hold=1", "#SBATCH --nice 5", "#SBATCHED", "#SBATCH -"],
    *["#SBATCH -- -n2", "#SBATCH\xa0-t 5", "#SBATCH -J two words", "#SBATCH --workdir=.", "#\r"],
    *["#PBS -Z", "#PBS stray", "#PBS -l walltime=1h", "#BSUB -R x", "#SBATCH -Y"],
]
RIGHT_STARTS = ["#!/bin/bash", "#!/bin/bash -l", "#! /bin/sh", "#!/usr/bin/env python3"]
WRONG_STARTS = ["", " #!/bin/bash", "\ufeff#!/bin/bash", "# !/bin/bash"]


def made_up_script(random):
    def pick(right, wrong):
        return random.choice(wrong if wrong and random.random() < 0.09 else right)

    lines = [pick(RIGHT_LINES, WRONG_LINES) for _ in range(random.randrange(3))]
    for spellings, right, wrong in random.choices(OPTIONS, k=random.randrange(6)):
        option, value = random.choice(spellings.split()), pick(right.split(), wrong.split())
        between = random.choice(["=", "=", " ", "\t"] if option[1] == "-" else ["", " "])
        if lines and lines[-1].startswith("#SBATCH -") and random.random() < 0.2:
            lines[-1] += f" {option}{between}{value}"
        else:
            comment = random.choice(["", "", "  # don't", " #x"])
            lines.append(f"#SBATCH {option}{between}{value}{comment}")
    random.shuffle(lines)
    return "\n".join([pick(RIGHT_STARTS, WRONG_STARTS), *lines, "true", ""])
