# Written by `labkit cluster up`, which replaces any change made here.
# It gives the shell that reads it the practice cluster's `module`, in place of any other.
{% if has_modules %}
unalias module ml 2>/dev/null || :
module() { eval "$({{ dir }}/bin/modulecmd bash "$@")"; }
ml() { module ml "$@"; }
[ -z "${BASH_VERSION-}" ] || export -f module ml

case ":${MODULEPATH-}:" in
    *:{{ dir }}/modulefiles:*) ;;
    *)
        # Lmod and Environment Modules both set MODULESHOME. The folders and the loaded modules
        # of this computer's own program are not the cluster's.
        [ -z "${MODULESHOME-}" ] || unset MODULEPATH MODULERCFILE LOADEDMODULES _LMFILES_ \
            $(env | sed -n 's/^\(__MODULES_[A-Za-z0-9_]*\)=.*/\1/p')
        export MODULEPATH="{{ dir }}/modulefiles${MODULEPATH:+:$MODULEPATH}"
esac
unset MODULESHOME

# Every bash script first reads the file that BASH_ENV names, and Lmod uses that to define its
# `module` again. So name our file, which reads the user's own one if there was one.
case ${BASH_ENV-} in
    "") ;;
    */init/bash | */labkit-bash-env) export BASH_ENV={{ bash_env | quote }} ;;
    *) export LABKIT_USER_BASH_ENV="$BASH_ENV" BASH_ENV={{ bash_env | quote }} ;;
esac
{% endif %}
