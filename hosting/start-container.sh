#!/bin/sh
# The image's first command. It runs the given one, and stops the practice cluster after it.
set -eu

# Started as root, become the owner of the mounted folder, so that new files are the student's.
# Docker Desktop shows root as the owner, but lets anyone write. Under a rootless Docker or Podman
# nobody else may, and there root is only the student.
if [ "$(id -u)" = 0 ]; then
    for user in "$(stat -c %u:%g .)" 1000:1000; do
        become="setpriv --reuid=${user%:*} --regid=${user#*:} --clear-groups"
        if [ "${user%:*}" != 0 ] && $become test -w . 2>/dev/null; then
            exec $become sh "$0" "$@"
        fi
    done
fi
exec labkit serve -- "$@"
