#!/usr/bin/env bats
# What the views hold in memory when no stack repeats.
load lib/common

SAMPLES=8000
NODES=$((SAMPLES * 55)) # each stack shares about 5 of its 60 frames with others

# assert_bytes_a_node MOST COMMAND...: how much more it takes in large/ than in small/.
assert_bytes_a_node() {
    local size bytes
    for size in small large; do
        env -C "$size" time -f %M -o peak "${@:2}" >/dev/null
    done
    bytes=$((($(<large/peak) - $(<small/peak)) * 1024 / NODES))
    ((bytes <= $1)) || fail "'${*:2}' takes $bytes bytes for each node of a stack, not $1 or fewer"
}

@test "a view takes little more memory than the stacks themselves" {
    [[ -z ${KPROF_SANITIZED:-} ]] || skip "AddressSanitizer pads and holds back every allocation"
    local view
    mkdir small large
    write_random_walk 10 >small/krecord.data
    write_random_walk "$SAMPLES" >large/krecord.data
    # The profile's own share is 8 bytes.
    for view in summary hotspots 'tree -n 0' 'tree f3 --format csv' 'tree --callers --format json' \
        'tree f3 --callers' folded 'folded --format json' flamegraph 'flamegraph --inverted' \
        samples pprof trace timeline html; do
        # shellcheck disable=SC2086 # a view with its options
        assert_bytes_a_node 24 kreport $view
    done
    assert_bytes_a_node 24 kannotate callgraph --format json
    assert_bytes_a_node 40 kreport diff krecord.data krecord.data
    assert_bytes_a_node 40 kreport flamegraph --baseline krecord.data
    assert_bytes_a_node 40 kreport flamegraph --baseline krecord.data --inverted
}
