"""Write answers to the exercises that ask for a Slurm script, but for lesson 10's."""

from tests.script_proof.styles import (
    call,
    count,
    each,
    flag,
    lines,
    memory,
    minutes,
    python,
    script,
)


def _one_copy(draw, slips=()):
    return draw.mostly("", ["srun ", "srun --ntasks=1 ", "srun -u "], ["srun -n 2 ", *slips])


def _one_task(draw):
    return [count(draw, "ntasks", 1, optional=True), draw.mostly("", ["--nodes=1"], ["--nodes=2"])]


def mended(draw):
    flags = [minutes(draw, 2), count(draw, "cpus-per-task", 1), memory(draw, 300, 1)]
    run = call(draw, _one_copy(draw) + python(draw, "pi_loop.py"), "1000000", "1")
    return script(draw, ["--job-name=pi-mended", *flags], draw(['echo "Starting"', ""]), run)


def pool(draw):
    cpus = draw([count(draw, "cpus-per-task", 3)], ["--ntasks=3", "--cpus=3", "--nodes=3"])
    flags = [*_one_task(draw), cpus, memory(draw, 900, 3), minutes(draw, 5, at_most=True)]
    start = _one_copy(draw, ["mpirun -n 3 ", "srun -n 3 -c 1 "]) + python(draw, "pi_stream.py")
    return script(draw, flags, call(draw, start, "10000000", "1"))


def shard(draw):
    gres = draw(
        ["--gres=shard:1", "--gres=shard:1", "--gres shard:1", "--gres=shard", "--gres='shard:1'"],
        [
            *("--gres=shard=1", "--gres=gpu:1", "--gres=shard:2", "--gres=shards:1", "--gpus=1"),
            *("--shard=1", "", "--gres=gpu:shard:1", "--gres=gpu:1,shard:1"),
        ],
    )
    partition = flag(draw, "partition", draw(["gpu"], [None, "normal", "GPU"]))
    flags = [partition, gres, count(draw, "cpus-per-task", 1), minutes(draw, 10)]
    devices = draw.mostly(
        "",
        [
            "# export CUDA_VISIBLE_DEVICES=0",
            'echo "CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES"',
            "export CUDA_VISIBLE_DEVICES",
            "gpu=${CUDA_VISIBLE_DEVICES:-none}; echo $gpu",
            "nvidia-smi || true",
        ],
        [
            *(f"export CUDA_VISIBLE_DEVICES={value}" for value in ("0", "1", "", "0,1")),
            *("CUDA_VISIBLE_DEVICES=0", "unset CUDA_VISIBLE_DEVICES"),
            "declare -x CUDA_VISIBLE_DEVICES=$SLURM_LOCALID",
        ],
    )
    start = draw([""], ["CUDA_VISIBLE_DEVICES=0 "]) + python(draw, "which_gpu.py")
    return script(draw, [*flags, memory(draw, 2048, 1)], devices, call(draw, start))


def hybrid(draw):
    tasks = draw(
        [count(draw, "ntasks-per-node", 2)] * 3 + ["--ntasks=4 --ntasks-per-node=2"],
        ["--ntasks=4", "--ntasks=2"],
    )
    flags = [count(draw, "nodes", 2), tasks, count(draw, "cpus-per-task", 2), minutes(draw, 5)]
    launcher = draw(
        [
            *("srun", "srun --cpus-per-task=2", 'srun -c "$SLURM_CPUS_PER_TASK"', "srun -n 4 -c2"),
            *("srun --mpi=pmi2 -c 2", "mpirun", 'mpirun -n "$SLURM_NTASKS"', "mpiexec -np 4"),
            *("srun --label --kill-on-bad-exit=1", "srun -n $((SLURM_JOB_NUM_NODES * 2))"),
        ],
        ["", "srun -n 2", "mpirun -n 2", "mpirun -n 8", "srun -n 8", "srun -c 1", "srun -np 4"],
    )
    threads = draw.mostly("", ["export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK"])
    run = call(draw, f"{launcher} {python(draw, 'pi_hybrid.py')}", "10000000", "1")
    return script(draw, [*flags, memory(draw, 1024, 4)], threads, run)


def memory_and_mail(draw):
    both = draw([""], ["--mem-per-cpu=2G", "--mem-per-cpu=640M"])
    events = draw(
        ["END,FAIL", "END,FAIL", "FAIL,END", "end,fail", "ALL", "BEGIN,END,FAIL"],
        ["END", "FAIL", "BEGIN", "NONE", None, "END FAIL", "END, FAIL", "FINISH,ERROR"],
    )
    user = draw(["me@example.org", "s1234@uni.example.org", "first.last+hpc@example.org"], [None])
    flags = [count(draw, "cpus-per-task", 4), minutes(draw, 10), memory(draw, 2560, 4), both]
    mail = [flag(draw, "mail-type", events), flag(draw, "mail-user", user)]
    return script(draw, flags + mail, call(draw, _one_copy(draw) + python(draw, "analyse.py")))


# Here STEP stands for srun, its flags and the program.
SIDE_BY_SIDE = each("""
STEP hot &
STEP cold &
wait
--
for kind in hot cold; do
    STEP "$kind" &
done
wait
--
STEP cold & STEP hot & wait
--
STEP hot &
first=$!
STEP cold &
second=$!
wait $first && wait $second
--
step() { STEP "$1" > "$1.log"; }
step hot &
step cold &
wait
--
kinds=(hot cold); pids=()
for ((i = 0; i < ${#kinds[@]}; i++)); do STEP ${kinds[i]} & pids+=($!); done
for pid in "${pids[@]}"; do wait "$pid" || exit 1; done
--
STEP hot &
STEP cold
wait
--
time {
    STEP hot &
    STEP cold &
    wait
}
--
printf '%s\\n' hot cold | xargs -n 1 -P 2 STEP
""")
NOT_SIDE_BY_SIDE = [
    *("STEP hot\nSTEP cold", "STEP hot &\nSTEP cold &", "STEP hot && STEP cold\nwait"),
    *("STEP hot &\nwait\nSTEP cold &\nwait", "STEP hot &\nSTEP hot &\nwait", "STEP hot &\nwait"),
    *("STEP hot\nSTEP cold &\nwait", "for k in hot cold; do STEP $k; done &\nwait"),
    *("for k in hot cold; do STEP k & done\nwait", "(STEP hot &)\n(STEP cold &)\nwait"),
]


def steps(draw):
    flags = ["--nodes=1", count(draw, "ntasks", 2), "--cpus-per-task=2", "--mem=2G"]
    cpus = draw([flag(draw, "cpus-per-task", 2), "-c $SLURM_CPUS_PER_TASK"], ["-c 1", "-c 4"])
    half = draw(
        ["--mem=1G", "--mem=1G", "--mem 1024", "--mem=1024M", "--mem=$((SLURM_MEM_PER_NODE / 2))"],
        ["", "--mem=2G", "--mem=500M", "--mem=1000M", "--mem=0", "--mem=50%"],
    )
    exact = draw(["--exact", "--exact", "--exact -N1", "--exclusive", ""], ["--exakt"])
    options = " ".join(filter(None, draw.shuffled([count(draw, "ntasks", 1), cpus, half, exact])))
    before, srun = draw.mostly(
        ("", f"srun {options}"),
        [(f"share=({options})", 'srun "${share[@]}"')],
        [("", ""), (f"share=({options})", "srun $shared")],
    )
    body = draw(SIDE_BY_SIDE, NOT_SIDE_BY_SIDE)
    body = body.replace("STEP", f"{srun} {python(draw, 'simulate.py')}")
    return script(draw, [*flags, minutes(draw, 10)], before, body)


def array(draw):
    index = "SLURM_ARRAY_TASK_ID"
    indices, before, file = draw(
        [
            ("1-50", "", f'"data_${{{index}}}.csv"'),
            ("1-50", "", f"data_${index}.csv"),
            ("1-50", f"FILE=data_${index}.csv", '"$FILE"'),
            ("0-49", "", f"data_$(({index} + 1)).csv"),
            ("0-49", "files=(data_*.csv)", f'"${{files[${index}]}}"'),
            ("1-50", f'file=$(ls data_*.csv | sed -n "${{{index}}}p")', "$file"),
            ("1-25,26-50", f"printf -v file data_%d.csv ${index}", "$file"),
            ("1-50:1", f"i=${index}", "./data_${i}.csv"),
        ],
        [
            *((wrong, "", f"data_${index}.csv") for wrong in ("0-49", "1-49", "1-5", "1..50")),
            *(("1-50", "", wrong) for wrong in ("data_%a.csv", f"'data_${index}.csv'", "FILE")),
            ("1-50", "", "data_$SLURM_ARRAY_JOB_ID.csv"),
            ("1-50", "files=(data_*.csv)", f"${{files[${index}]}}"),
            ("1-50", f"printf -v file data_%02d.csv ${index}", "$file"),
        ],
    )
    throttle = draw(["%5"] * 5 + ["%4"], ["", "%10", ":5"])
    log = draw(
        ["analyse-%A_%a.out", "%x_%A_%a.log", "log.%a.%A", "%A-%3a.txt", "slurm-%A_%a.out"],
        ["analyse.out", "%A.out", "%a.out", "%j.out", "logs/%A_%a.out", f"${index}.out", "%j_%a"],
    )
    flags = [flag(draw, "array", indices + throttle), flag(draw, "output", log), minutes(draw, 10)]
    flags += [count(draw, "cpus-per-task", 1, optional=True), memory(draw, 500, 1)]
    return script(draw, flags, before, call(draw, python(draw, "analyse.py"), file))


FORWARDED = """trap 'kill -USR1 "$pid"' USR1
@ &
pid=$!
wait "$pid" || wait "$pid"
"""


def warned(draw):
    name = draw(["USR1", "USR1", "SIGUSR1", "10", "usr1"], ["USR2", "TERM", "USER1"])
    when = draw(["@300"], ["@5", "@240", "", "@5:00", "@5m", ":300", "@600"])
    program = python(draw, "train.py")
    as_a_step = call(draw, f"{draw(['srun', 'srun -n1', 'srun --unbuffered'])} {program}")
    whom, run = draw(
        [
            *[("", as_a_step)] * 5,
            ("B:", f"exec {program}"),
            ("B:", FORWARDED.replace("@", program)),
        ],
        [
            *(("", program), ("", f"exec {program}"), ("B:", f"srun {program}\necho Done")),
            *(("B:", f"{program}\necho Done"), ("", FORWARDED.replace("@", program))),
            ("B:", f"trap 'kill -USR1 $!' USR1\n{program} &\nwait"),
        ],
    )
    signal = draw([flag(draw, "signal", whom + name + when)], [""])
    flags = ["--ntasks=1", count(draw, "cpus-per-task", 1), memory(draw, 2048, 1), signal]
    return script(draw, [*flags, minutes(draw, 240)], run)


def _load(draw, module, slips):
    name, version = module.split("/")
    styles = [f"ml {module}", f"module add {module}", f"module purge\nmodule load {module}"]
    styles += [f"V={version}\nmodule load {name}/$V", f'module load "{module}" || exit 1']
    styles += [f"for m in {module}; do module load $m; done", f"module load {module}; module list"]
    slips = [*slips, "", f"module {module}", f"(module load {module})", f"load module {module}"]
    slips += [f"module load {module}\nmodule purge", f"module load {module} | tee modules.log"]
    slips += [f"module load {name}-{version}", f"module show {module}"]
    return draw.mostly(f"module load {module}", styles, slips)


def conda(draw):
    load = _load(draw, "miniforge/24.7", ["module load conda", "module load miniforge/23.1"])
    hook = draw.mostly(
        'eval "$(conda shell.bash hook)"',
        [
            'eval "`conda shell.bash hook`"',
            'source "$(conda info --base)/etc/profile.d/conda.sh"',
            ". <(conda shell.bash hook)",
            "eval \"$(conda 'shell.bash' 'hook' 2> /dev/null)\"",
        ],
        ["", "conda shell.bash hook", "source ~/.bashrc", "eval '$(conda shell.bash hook)'"],
    )
    activate = draw.mostly(
        "conda activate vision",
        ["ENV=vision\nconda activate $ENV", "conda activate 'vision' || exit 1"],
        [
            *("", "conda activate", "conda activate visoin", "(conda activate vision)"),
            *("conda activate vision\nconda deactivate", "activate vision"),
        ],
    )
    before, start = draw(
        [
            *[([load, hook, activate], "")] * 5,
            ([load, hook, activate], "srun "),
            ([load], "conda run -n vision "),
            ([load, "source activate vision"], ""),
        ],
        [([hook, load, activate], ""), ([load, activate, hook], ""), ([load], "conda run ")],
    )
    run = call(draw, start + python(draw, "train.py"))
    return script(draw, [minutes(draw, 30), memory(draw, 4096, 1)], *before, run)


def openmp(draw):
    cpus = draw([count(draw, "cpus-per-task", 4)], ["--ntasks=4"])
    flags = [*_one_task(draw), cpus, minutes(draw, 10, at_most=True), draw(["", "--mem=200M"])]
    load = _load(draw, "gcc/13.2.0", ["module load gcc", "module load gcc/14.1.0"])
    name = "OMP_NUM_THREADS"
    threads, start = draw(
        [
            *((f"export {name}={value}", "") for value in ("4", "$SLURM_CPUS_PER_TASK")),
            (f'export {name}="${{SLURM_CPUS_PER_TASK:-1}}"', ""),
            (f"{name}=$((2 * 2))\nexport {name}", ""),
            (f"declare -x {name}=$SLURM_CPUS_ON_NODE", ""),
            (f"export {name}=4", "srun --cpus-per-task=4 "),
            (f"set -a\n{name}=4", ""),
            ("", f"env {name}=$SLURM_CPUS_PER_TASK "),
            ("", f"{name}=4 "),
        ],
        [
            *((wrong, "") for wrong in ("", f"{name}=4", f"export {name} = 4", f"set {name}=4")),
            *((f"export {name}={wrong}", "") for wrong in ("8", "$SLURM_NTASKS", "$CPUS")),
            ("export OMP_NUM_THREAD=4", ""),
            (f"export {name}=SLURM_CPUS_PER_TASK", ""),
            (f"export {name}=4", "srun -n 4 -c 1 "),
        ],
    )
    program = draw.mostly(
        "./pi_openmp",
        ['"$SLURM_SUBMIT_DIR/pi_openmp"', "$PWD/pi_openmp"],
        ["pi_openmp", "./pi-openmp"],
    )
    run = call(draw, start + program, "1000000000", "1")
    return script(draw, flags, *draw([[load, threads], [threads, load]], [[threads]]), run)


NAMES = 'scontrol show hostnames "$SLURM_JOB_NODELIST"'
ADDRESSES = [
    f"MASTER_ADDR=$({NAMES} | head -n 1)",
    "MASTER_ADDR=`scontrol show hostname $SLURM_NODELIST | head -1`",
    "MASTER_ADDR=$(scontrol show hostnames | sed -n 1p)",
    f"MASTER_ADDR=$({NAMES} | awk 'NR == 1')",
    f"nodes=($({NAMES}))\nMASTER_ADDR=${{nodes[0]}}",
    f"mapfile -t nodes < <({NAMES})\nMASTER_ADDR=$nodes",
    f"first=$({NAMES} | head -n 1)\n"
    "MASTER_ADDR=$(scontrol show node \"$first\" | grep -oP 'NodeAddr=\\K\\S+')",
    *("MASTER_ADDR=$(hostname)", "MASTER_ADDR=$SLURMD_NODENAME", "MASTER_ADDR=$HOSTNAME"),
]
BAD_ADDRESSES = [
    *(f"MASTER_ADDR={wrong}" for wrong in ("localhost", "127.0.0.1", "$SLURM_JOB_NODELIST")),
    *(f"MASTER_ADDR=$({NAMES} | tail -n 1)", f"MASTER_ADDR=$({NAMES})", "MASTER_ADDR=hostname"),
    f"nodes=($({NAMES}))\nMASTER_ADDR=${{nodes[1]}}",
    "MASTER_ADDR=$(echo $SLURM_JOB_NODELIST | cut -d, -f1)",
    "",
]
PORTS = [
    *("$((10000 + SLURM_JOB_ID % 10000))", "$(( 20000 + $SLURM_JOB_ID % 20000 ))"),
    *("$((SLURM_JOBID%1000+29500))", "$((15000 + (SLURM_JOB_ID & 4095)))"),
    *("$((10000 + 10#${SLURM_JOB_ID: -4}))", "$((1024 + ${SLURM_JOB_ID} % (65536 - 1024)))"),
    *("$((60000 - SLURM_JOB_ID % 5000))", '"$((30000 + SLURM_JOB_ID % 200))"'),
]
BAD_PORTS = [
    *("29500", "$SLURM_JOB_ID", "$((10000 + SLURM_JOB_ID))", "$((SLURM_JOB_ID % 10000))"),
    *("$((10000 + ${SLURM_JOB_ID: -4}))", "$((29500 + SLURM_JOB_ID % 100))"),
    *("$((20000 + SLURM_JOB_ID % 50000))", "$((10000 + RANDOM % 10000))"),
    *("$(10000 + SLURM_JOB_ID % 10000)", "$((10000 + JOB_ID % 10000))"),
    *("$((10000 + SLURM_JOB_ID / 10000))", "$(((10000 + SLURM_JOB_ID) % 10000))"),
]


def distributed(draw):
    gpus = draw(
        ["--gres=gpu:4", "--gres gpu:4", "--gpus-per-node=4", "--gpus-per-node 4"],
        ["--gpus=4", "--gpus=8", "--gres=gpu:8", "--gres=gpu=4", "--gpus-per-task=1", ""],
    )
    tasks = draw(
        [count(draw, "ntasks-per-node", 4)] * 3 + ["--ntasks=8 --ntasks-per-node=4"],
        ["--ntasks=8", "--ntasks-per-node=1"],
    )
    flags = ["--partition=gpu", count(draw, "nodes", 2), tasks, gpus, "--cpus-per-task=2"]
    settings = [draw(ADDRESSES, BAD_ADDRESSES), f"MASTER_PORT={draw(PORTS, BAD_PORTS)}"]
    settings = lines(*draw.shuffled(settings))
    exported = draw(
        [settings.replace("MASTER", "export MASTER")] * 2
        + [f"{settings}\nexport MASTER_ADDR MASTER_PORT", f"set -a\n{settings}\nset +a"],
        [settings, f"{settings}\nexport MASTER_ADDR"],
    )
    launcher = draw(
        [
            *("srun", "srun", "srun --kill-on-bad-exit=1", "srun -l -c 2"),
            *("srun -n $SLURM_NTASKS", "srun --gres=gpu:4", "srun --gpus-per-node=4"),
        ],
        [
            *("", "srun -n 2", "srun --ntasks-per-node=1", "srun -N 1"),
            *("srun --gres=gpu:1", "srun --gpus-per-node=2", "srun --gpus=4", "srun --gres=none"),
        ],
    )
    run = call(draw, f"{launcher} {python(draw, 'train.py')}")
    return script(draw, [*flags, memory(draw, 16384, 8), minutes(draw, 30)], exported, run)
