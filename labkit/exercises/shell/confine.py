"""Give up the power to harm this computer, and then run a command. This is for Linux alone.

    python -I -S confine.py WRITABLE... -- READABLE... -- COMMAND...

Landlock limits the files that the command can reach, and a seccomp filter refuses the system calls
that would get around that. Neither needs root or a user namespace, and every child inherits both.
This file imports nothing of labkit's, so that it starts in a few milliseconds.
"""

import ctypes
import os
import resource
import signal
import struct
import sys

MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # their names in a seccomp filter
SCOPES_SIGNALS = 6  # from this version on, Landlock keeps signals among the confined processes

# Each system call, with its number on each of MACHINES. A dash means that it does not exist there.
# These would reach the network, another process, or a file that Landlock should protect.
REFUSED = """
    socket:41:198 connect:42:203 sendto:44:206 sendmsg:46:211 sendmmsg:307:269
    io_uring_setup:425:425 tkill:200:130 tgkill:234:131 rt_sigqueueinfo:129:138
    rt_tgsigqueueinfo:297:240 pidfd_open:434:434 pidfd_send_signal:424:424 ptrace:101:117
    process_vm_writev:311:271 truncate:76:45 unshare:272:97 setns:308:268 add_key:248:217
    keyctl:250:219 shmget:29:194 shmat:30:196 shmctl:31:195 semget:64:190 semctl:66:191
    msgget:68:186 msgctl:71:187 mq_open:240:180 mq_unlink:241:181 memfd_create:319:279
"""
# These do nothing and report success, because `cp -p` and `timeout` call them on the way. Without
# setsid and setpgid no process can leave its group, so one signal stops them all.
IGNORED = """
    chmod:90:- fchmod:91:52 fchmodat:268:53 fchmodat2:452:452 chown:92:- fchown:93:55 lchown:94:-
    fchownat:260:54 utime:132:- utimes:235:- futimesat:261:- utimensat:280:88 setxattr:188:5
    lsetxattr:189:6 fsetxattr:190:7 removexattr:197:14 lremovexattr:198:15 fremovexattr:199:16
    setxattrat:463:463 removexattrat:466:466 file_setattr:469:469 setsid:112:157 setpgid:109:154
    setpriority:141:140 ioprio_set:251:30 sched_setaffinity:203:122 sched_setscheduler:144:119
    sched_setattr:314:274
"""
# These are allowed only for process 0, which means the caller itself or its group.
PRLIMIT, KILL = "prlimit64:302:261", "kill:62:129"

LIMITS = {
    resource.RLIMIT_CORE: 0,
    resource.RLIMIT_CPU: 20,
    resource.RLIMIT_DATA: 2**30,
    resource.RLIMIT_FSIZE: 4 * 2**20,
}

_libc = ctypes.CDLL(None, use_errno=True)
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_READ, _ON_A_FILE = 0b1101, 0b1100_0000_0000_0111  # Landlock's rights, as bits


def _call(function: str, *arguments: int | bytes) -> int:
    result = getattr(_libc, function)(
        *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    )
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), function)
    return int(result)


def landlock_version() -> int:
    """The version of Landlock that this kernel offers, or 0 for none."""
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def limit_files(writable: list[str], readable: list[str], version: int) -> None:
    """Allow these files and folders, and no others."""
    rights = 2 ** {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16) - 1  # all that this version knows
    rules = struct.pack("QQQ", rights, 0, 0b11 if version >= SCOPES_SIGNALS else 0)
    ruleset = _call("syscall", _CREATE_RULESET, rules, len(rules), 0)
    for paths, allowed in ((writable, rights), (readable, _READ)):
        for path in filter(os.path.exists, paths):
            mask = rights if os.path.isdir(path) else rights & _ON_A_FILE  # noqa: PTH112
            rule = struct.pack("=Qi", allowed & mask, os.open(path, os.O_PATH))
            _call("syscall", _ADD_RULE, ruleset, 1, rule, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def numbers(calls: str, machine: str) -> dict[str, int]:
    """The numbers of these system calls on one kind of machine, by name."""
    column = 1 + list(MACHINES).index(machine)
    rows = (call.split(":") for call in calls.split())
    return {row[0]: int(row[column]) for row in rows if row[column] != "-"}


def limit_system_calls(own_process_only: str) -> None:
    """Install a filter. Each instruction is (operation, skip if true, skip if false, value)."""
    machine = os.uname().machine
    load, if_equal, if_above, answer = 0x20, 0x15, 0x25, 0x06
    allow, ignore, refuse = ((answer, 0, 0, code) for code in (0x7FFF0000, 0x50000, 0x50001))
    program = [(load, 0, 0, 4), (if_equal, 1, 0, MACHINES[machine]), refuse]
    program += [(load, 0, 0, 0), (if_above, 0, 1, 1000), refuse]  # x32 has numbers of its own
    for calls, outcome in ((REFUSED, refuse), (IGNORED, ignore)):
        for number in numbers(calls, machine).values():
            program += [(if_equal, 0, 1, number), outcome]
    for number in numbers(own_process_only, machine).values():
        program += [(if_equal, 0, 4, number), (load, 0, 0, 16), (if_equal, 1, 0, 0), refuse, allow]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    _call("prctl", 22, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)  # SECCOMP


def main(words: list[str]) -> None:
    """Confine this process, and replace it with the command."""
    first = words.index("--")
    second = words.index("--", first + 1)
    for limit, most in LIMITS.items():
        if not 0 <= resource.getrlimit(limit)[1] < most:
            resource.setrlimit(limit, (most, most))
    if os.getuid() != os.geteuid():  # root has lent this process to another user: make it final
        os.setresgid(*[os.getegid()] * 3)
        os.setresuid(*[os.geteuid()] * 3)
    _call("prctl", 1, signal.SIGTERM, 0, 0, 0)  # PDEATHSIG: end when the checker does
    _call("prctl", 38, 1, 0, 0, 0)  # NO_NEW_PRIVS: sudo and its like gain nothing
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # root gives up its powers too
    version = landlock_version() if first else 0  # with no paths, the caller has another wall
    if version:
        limit_files(words[:first], words[first + 1 : second], version)
    limit_system_calls(PRLIMIT if version >= SCOPES_SIGNALS else f"{PRLIMIT} {KILL}")
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)  # bash cannot trap one that it inherits as ignored
    os.umask(0o022)
    os.execv(words[second + 1], words[second + 1 :])


if __name__ == "__main__":
    main(sys.argv[1:])
