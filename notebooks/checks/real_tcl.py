"""Load a modulefile in the real Tcl, and report the environment that it leaves."""

from labkit.exercises import Mistake
from labkit.exercises.shell import run_command

# The commands that `module` adds to Tcl. Only those that change a variable do anything here.
_LOADER = r"""
proc setenv {name value} {
    if {$name eq "PATH"} {set ::env(PATH_WAS_REPLACED) 1}
    set ::env($name) $value
}
proc pushenv {name value} {set ::env($name) $value}
proc unsetenv {name args} {unset -nocomplain ::env($name)}
proc getenv {name {default ""}} {expr {[info exists ::env($name)] ? $::env($name) : $default}}
proc add-path {place words} {
    while {[string match -* [lindex $words 0]]} {
        set words [lrange $words [expr {[lindex $words 0] in {-d --delim} ? 2 : 1}] end]
    }
    if {[llength $words] < 2} {error "it needs the name of a variable, and then a folder"}
    set name [lindex $words 0]
    set ::env($name) [join [linsert [split [getenv $name] :] $place {*}[lrange $words 1 end]] :]
}
proc prepend-path args {add-path 0 $args}
proc append-path args {add-path end $args}
proc remove-path {name folder} {
    set ::env($name) [join [lsearch -all -inline -not -exact [split [getenv $name] :] $folder] :]
}
proc module-info {topic args} {
    if {$topic ne "mode"} {return dartboard/1.0}
    expr {[llength $args] ? [lindex $args 0] eq "load" : "load"}
}
foreach name {module module-whatis conflict prereq depends-on family set-alias unset-alias
              set-function unset-function is-loaded} {proc $name args {return 0}}

set ModulesCurrentModulefile [lindex $argv 0]
if {[catch {source $ModulesCurrentModulefile} message] == 1} {puts stderr $message; exit 1}
foreach {name value} [array get env] {puts "$name=$value"}
"""
_USUAL_SLIPS = {
    'command name "export"': "`export` is bash. A modulefile says `setenv NAME VALUE`.",
    "no such variable": "That variable has no `set` above it. Capital letters matter.",
    "wrong # args": "Words are separated by spaces, with no `=`. After a command, Tcl sees no "
    "comment unless `;#` begins it.",
}


def environment_after(modulefile: str, path: str, program: str) -> dict[str, str]:
    """The variables after loading this modulefile, which is saved at `path`.

    `program` is a file that it may look for.
    """
    files = {"loader.tcl": _LOADER, path: modulefile, program: ""}
    run = run_command(f"tclsh loader.tcl {path}", files=files)
    if run.exit_code:
        advice = "".join(f" {text}" for slip, text in _USUAL_SLIPS.items() if slip in run.errors)
        raise Mistake(f"Tcl stopped, so `module load` would fail.{run.last_errors()}{advice}")
    return dict(line.partition("=")[::2] for line in run.output.splitlines())
