# exercise 02.1
def cores_and_cpus(sockets, cores_per_socket, threads_per_core):
    cores = sockets * cores_per_socket
    return cores, cores * threads_per_core


# exercise 02.2
srun_command = r"""
srun --partition=gpu --gres=gpu:1 --cpus-per-task=2 --mem=1G --time=30 --pty bash
"""


# exercise 02.3
def idle_cpus(lines):
    return sum(int(line.split("/")[1]) for line in lines)


# exercise 02.4
sixty_four_workers = """
lscpu describes the whole node, but the job was given only two of its CPUs. The 64 workers take
turns on those two, so the program is no faster than with two workers, and probably slower.
"""


# exercise 02.5
lab_script = r"""
labkit pi --backend numpy --samples 200000 --seed "$1"
"""
# submit: srun --job-name={{lab.name}} --partition={{cpu}} --ntasks=1 --cpus-per-task=2 \
# submit:     --mem=300M --time=3 --output=lab-%j.out bash lab02.sh {{lab.seed}}
