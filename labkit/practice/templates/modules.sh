# Written by `labkit cluster up`, which replaces any change made here.
{% if module %}
module{{ module }}
[ -z "${BASH_VERSION-}" ] || export -f module
case ":${MODULEPATH-}:" in
    *:{{ dir }}/modulefiles:*) ;;
    *) export MODULEPATH="{{ dir }}/modulefiles${MODULEPATH:+:$MODULEPATH}" ;;
esac
{% endif %}
