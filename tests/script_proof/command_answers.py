"""Write answers to the exercises that ask for one command, a Host block or a modulefile."""

from tests.script_proof.styles import count, flag, lines, memory, minutes


def _typed(draw, *words):
    """A command as someone might type it."""
    words = [word for word in words if word]
    text = draw([" "] * 5 + ["  ", " \\\n    "]).join(words)
    styles = ["@  # as in the lesson", "# On one line:\n@", "time @", "@;", "command @"]
    return draw.mostly("@", ["@", *styles], ["$ @", "# @", "echo @"]).replace("@", text)


def host_block(draw):
    gateway, jump = draw(
        [
            *[("", "ProxyJump s1234@gate.example.org")] * 3,
            ("", "ProxyJump s1234@gate.example.org:22"),
            ("", "ProxyJump ssh://s1234@gate.example.org"),
            ("", "ProxyCommand ssh -W %h:%p s1234@gate.example.org"),
            ("Host gate\n  HostName gate.example.org\n  User s1234", "ProxyJump gate"),
            (
                "Host gate.example.org\n  User s1234\n  IdentityFile ~/.ssh/id_uni",
                "ProxyJump gate.example.org",
            ),
        ],
        [
            *(("", f"ProxyJump {wrong}") for wrong in ("gate.example.org", "s1234@gate")),
            ("", "ProxyJump s1234@gate.example.org:2222"),
            ("", "ProxyJump s1234@login.example.org"),
            ("", "JumpHost s1234@gate.example.org"),
            ("Host gate\n  HostName gate.example.org", "ProxyJump gate"),
            ("", ""),
        ],
    )
    key = draw.mostly(
        "~/.ssh/id_uni",
        ['"~/.ssh/id_uni"', "%d/.ssh/id_uni", "${HOME}/.ssh/id_uni", "~/.ssh/id_%n"],
        ["~/.ssh/id_rsa", "id_uni", "~/ssh/id_uni", "~/.ssh/id_uni.pub", "$HOME/.ssh/id_uni"],
    )
    settings = [
        draw(
            ["HostName login.example.org", "Hostname login.example.org"],
            [
                *("", "HostName gate.example.org", "HostName login.example.org:2222"),
                *("HostName s1234@login.example.org", "Host login.example.org"),
            ],
        ),
        draw(["User s1234", 'User "s1234"'], ["", "Username s1234", "User S1234", "User: s1234"]),
        draw(["Port 2222"], ["", "Port 22", "Port 222", "Port 22\n  Port 2222"]),
        draw([f"IdentityFile {key}"], ["", f"IdentifyFile {key}"]),
        jump,
        draw.mostly("", ["IdentitiesOnly yes", "ServerAliveInterval 60", "# From the mail"]),
    ]
    indent, between = draw(["    ", "  ", "\t", ""]), draw([" "] * 5 + ["=", " = ", "\t"])
    case = draw([str] * 4 + [str.lower])
    body = [
        indent + case(name) + between + value
        for name, _, value in (line.partition(" ") for line in draw.shuffled(settings) if line)
    ]
    first = draw.mostly(
        "Host uni",
        ["host uni", "Host uni cluster", "Host=uni", "# My cluster\nHost uni"],
        ["Host login.example.org", "Host Uni", "Host uni:", "uni"],
    )
    return lines(*draw.shuffled([gateway, lines(first, *body)]))


def copy_command(draw):
    path = draw.mostly(
        "project/results",
        ["~/project/results", "project/results/", "./project/results", "'project/results'"],
        ["/project/results", "results", "project", "project/results/*", "project/result"],
    )
    here = draw.mostly(".", ["./", '"$PWD"', "$(pwd)", "results", "./results"], ["", "~", ".."])
    options = draw(
        ["-r", "-r", "-r", "-rp", "-r -C", "-qr", "-r -P 2222", "-O -r", "-r -i ~/.ssh/id_uni"],
        ["", "-R", "--recursive", "-r -p 2222", "-r -P 22"],
    )
    in_full = "-J s1234@gate.example.org -P 2222 -i ~/.ssh/id_uni s1234@login.example.org"
    places = draw(
        [*[f"uni:{path} {here}"] * 5, f"s1234@uni:{path} {here}", f"{in_full}:{path} {here}"],
        [
            *(f". uni:{path}", f"uni/{path} {here}", f"uni {path} {here}", f"uni: {path} {here}"),
            *(f"s1234@login.example.org:{path} {here}", f"user@uni:{path} {here}"),
            f"uni:{path}.",
        ],
    )
    return _typed(draw, draw(["scp"], ["cp", "spc"]), options, places)


def shell_on_a_node(draw):
    gpu = draw(
        ["--gres=gpu:1", "--gres=gpu:1", "--gres gpu", "--gpus=1", "-G 1", "--gpus-per-node=1"],
        ["--gres=gpu=1", "--gres=gpu:2", "--gres=1", "--gres=shard:1", "", "--gres=GPU:1"],
    )
    flags = [
        flag(draw, "partition", draw(["gpu"], [None, "normal", "NAME"])),
        draw([count(draw, "cpus-per-task", 2), "-c $((1 + 1))"], ["--ntasks=2", "--cpu=2"]),
        *(gpu, memory(draw, 1024, 2), minutes(draw, 30), draw(["--pty"], ["", "-pty", "--tty"])),
        draw.mostly("", ["--ntasks=1", "-N1", "--job-name=shell"], ["-N 2"]),
    ]
    flags = draw.shuffled(flags)
    shell = draw.mostly("bash", ["/bin/bash", "/usr/bin/bash", "bash -i"], ["", "sh", "hostname"])
    words = draw([[*flags, shell]], [[shell, *flags], [*flags[:-2], shell, *flags[-2:]]])
    return _typed(draw, draw(["srun"], ["sbatch", "run"]), *words)


def modulefile(draw):
    first = draw(
        ["#%Module", "#%Module", "#%Module1.0", "#%Module1.0#####", "#%Module -*- tcl -*-"],
        ["", "#!/bin/bash", "# %Module", "#%module", "#Module", "# My venv\n#%Module"],
    )
    start = "set here [file dirname $ModulesCurrentModulefile]\n"
    start += "set root [file normalize $here/../../my-env]"
    path = draw.mostly(
        "prepend-path PATH $root/bin",
        [
            *('prepend-path PATH "$root/bin"', "prepend-path  PATH  ${root}/bin"),
            *(
                "prepend-path PATH [file join $root bin]",
                "set bin $root/bin; prepend-path PATH $bin",
            ),
            *("prepend-path PATH \\\n    $root/bin", "prepend-path --delim=: PATH $root/bin"),
            "foreach part {bin} {\n    prepend-path PATH $root/$part\n}",
            "proc add {folder} { prepend-path PATH $folder }\nadd $root/bin",
            "if {[file isdirectory $root/bin]} {\n    prepend-path PATH $root/bin\n}",
        ],
        [
            *(f"prepend-path PATH {wrong}" for wrong in ("$root", "root/bin", "{$root/bin}")),
            *(f"prepend-path PATH {wrong}" for wrong in ("$here/bin", "'$root/bin'", "$ROOT/bin")),
            *(f"{wrong} PATH $root/bin" for wrong in ("append-path", "prepend_path", "setenv")),
            *("", "export PATH=$root/bin:$PATH", "prepend-path $root/bin"),
            "prepend-path path $root/bin",
        ],
    )
    variable = draw.mostly(
        "setenv VIRTUAL_ENV $root",
        [
            *('setenv VIRTUAL_ENV "$root"', "setenv VIRTUAL_ENV ${root} ;# the venv"),
            *("setenv VIRTUAL_ENV [file dirname $root/bin]", "pushenv VIRTUAL_ENV $root"),
        ],
        [
            *(f"setenv VIRTUAL_ENV {wrong}" for wrong in ("$root/bin", "root", "$here", "= $root")),
            *("", "set VIRTUAL_ENV $root", "setenv VIRTUAL_ENV=$root", "setenv VIRTUALENV $root"),
            "setenv VIRTUAL_ENV $root  # the venv",
        ],
    )
    extra = draw.mostly(
        "",
        [
            *('module-whatis "My venv"', "conflict my-env", "unsetenv PYTHONHOME", "# Activate it"),
            *('proc ModulesHelp {} { puts stderr "My venv" }', 'puts stderr "Using $root"'),
        ],
    )
    rest = lines(*draw.shuffled([path, variable, extra]))
    return lines(*draw([[first, start, rest]], [[start, first, rest], [first, rest, start]]))


def rescue(draw):
    folder = "/scratch/darts.k3Qx9a"
    node = draw(
        [flag(draw, "nodelist", "node17")] * 4 + ["-w 'node[17]'"],
        ["", "--nodelist=node16", "--nodes=node17", "--exclude=node17", "--node=node17", "node17"],
    )
    file = draw(
        [f"{folder}/hits.txt", f'"{folder}/hits.txt"', f"{folder}/./hits.txt"],
        [folder, "hits.txt", "/scratch/hits.txt", f"{folder.lower()}/hits.txt", f"{folder}/*.txt"],
    )
    here = draw.mostly(".", ["./", "hits.txt", '"$PWD"', "`pwd`/hits.txt"], ["", "~", folder])
    extra = draw(["", "--time=5", "-c1 --mem=100M -t 2", "-N1 -n1"], ["--time=5min", "--mem=0.1G"])
    srun = " ".join(["srun", *filter(None, draw.shuffled([node, extra]))])
    command = draw(
        [
            *[f"{srun} cp {file} {here}"] * 5,
            *(f"{srun} cp -pv {file} {here}", f"{srun} /bin/cp {file} {here}"),
            *(f"{srun} cat {file} > hits.txt", f"{srun} bash -c 'cp {folder}/*.txt {here}'"),
            f"{srun} --chdir={folder} cp hits.txt $PWD",
            f"sbatch {node} --wrap='cp {file} {here}'",
        ],
        [
            *(f"cp {file} {here}", f"{srun} cp {here} {file}", f"{srun} cat {file}"),
            *(f"srun cp {file} {here} {node}", f"sbatch {node} cp {file} {here}"),
            *(f"{srun} cp node17:{file} {here}", f"{srun} --chdir={folder} cp hits.txt ."),
            f"{srun} cd {folder} && cp hits.txt {here}",
        ],
    )
    return _typed(draw, command)
