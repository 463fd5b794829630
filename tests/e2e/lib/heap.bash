# For the tests of --heap.

exact() {
    krecord -q --heap=exact --embed lines "$@"
}

# heap_of FUNCTION FIELDS [KREPORT_ARGUMENT...]: the fields of its row, like "alloc_count live_bytes".
heap_of() {
    NAME=$1 query ".rows[] | select(.function == env.NAME) | [.${2// /, .}] | map(tostring) | join(\" \")" \
        heap --by function "${@:3}"
}

# heap_rows PREFIX FIELDS [KREPORT_ARGUMENT...]: the same for all such functions, by name, on one line.
heap_rows() {
    NAME=$1 query "[.rows[] | select(.function | startswith(env.NAME))] | sort_by(.function)
        | map([.function, .${2// /, .}] | map(tostring) | join(\" \")) | join(\", \")" heap --by function "${@:3}"
}

# verdicts [KREPORT_ARGUMENT...]: like "growing remember_request".
verdicts() {
    query '[.rows[] | "\(.verdict) \(.function)"] | unique | join(", ")' leaks "$@"
}

# need_library NAME
need_library() {
    [[ -z $(LD_PRELOAD=$1 /bin/true 2>&1) ]] || skip "needs $1"
}
