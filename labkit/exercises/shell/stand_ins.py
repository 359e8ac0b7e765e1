"""The list of stand-ins: each command's name, and the function that plays it."""

from collections.abc import Callable

from labkit.exercises.shell import everyday_commands as everyday
from labkit.exercises.shell import (
    exercise_programs,
    other_hosts,
    scheduler_commands,
    software_modules,
)
from labkit.exercises.shell import informing_commands as informing
from labkit.exercises.shell.box import Box
from labkit.exercises.shell.mpirun_stand_in import mpirun
from labkit.exercises.shell.scene import Failure, Scene, say
from labkit.exercises.shell.srun_stand_in import srun
from labkit.exercises.shell.supervisor import Call, Reply

_PLAYERS: dict[str, Callable[[Call, Scene], Reply]] = {
    "python python3": exercise_programs.python,
    "python3.10 python3.11 python3.12 python3.13 python3.14": exercise_programs.python,
    "srun": srun,
    "mpirun mpiexec": mpirun,
    "scontrol": scheduler_commands.scontrol,
    "sbatch": scheduler_commands.sbatch,
    "scancel": scheduler_commands.scancel,
    "clean_scratch": scheduler_commands.clean_scratch,
    "modulecmd mlcmd": software_modules.modulecmd,
    "ssh": other_hosts.ssh,
    "scp": other_hosts.scp,
    "tclsh": other_hosts.tclsh,
    "sleep": everyday.sleep,
    "kill": everyday.kill,
    "time": everyday.time,
    "hostname uname": everyday.hostname,
    "nproc": everyday.nproc,
    "chmod": everyday.chmod,
    "rm": everyday.rm,
    "rsync": everyday.rsync,
    "sudo su": everyday.sudo,
    "bc dc gawk jq perl": everyday.optional_tool,
    "squeue sinfo sacct sstat seff qstat": informing.information,
    "lscpu": informing.lscpu,
    "nvidia-smi free ps tree quota mail": informing.information,
    "salloc sbcast torchrun mamba parallel": informing.unknown,
    "pkill killall getent host dig nslookup ip": informing.unknown,
}
STAND_INS = {name: player for names, player in _PLAYERS.items() for name in names.split()}


def play(call: Call, scene: Scene) -> Reply:
    """Record a call, and answer it."""
    scene.run.commands.append([call.name, *map(scene.box.outward, call.arguments)])
    others = dict.fromkeys(scene.programs, exercise_programs.compiled_program)
    players = STAND_INS | others | {"conda": software_modules.conda}  # a module brings conda
    try:
        return (yield from players.get(call.name, informing.unknown)(call, scene))
    except Failure as failure:
        yield f"{say(str(failure))} >&2"
        return failure.exit_code


def shell_functions(box: Box) -> dict[str, str]:
    """The variables through which every bash gets `module`, and a `kill` in place of its own."""
    folder = box.path("/bin")
    bodies = {
        "module": f'local code; code=$({folder}/modulecmd "$@") && eval "$code"',
        "ml": f'local code; code=$({folder}/mlcmd "$@") && eval "$code"',
        "kill": 'local word words=(); for word; do [[ $word != %* ]] || word=$(jobs -p "$word"); '
        f'words+=("$word"); done; {folder}/kill "${{words[@]}}"',
    }
    return {f"BASH_FUNC_{name}%%": f"() {{ {body}; }}" for name, body in bodies.items()}
