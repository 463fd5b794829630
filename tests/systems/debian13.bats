# Debian 13 on an emulated aarch64 machine, with Debian 11 in a container.
load release

setup_file() {
    local place
    for place in "${PLACES[@]}"; do
        guest_job "$place-tracepoints" <<<"KPROF_NO_BPF=1 krecord --scope user --embed lines \
            --locks=trace -- $place /app/scenes holders >truth.json"
        guest_job "$place-thread-events" <<<"KPROF_NO_BPF=1 $RECORD_SAMPLES -- $place /app/split 400"
    done
    boot_release trixie bullseye
}

@test "it is Linux 6.12 with glibc 2.41, and the container has 2.31" {
    check_versions 6.12 2.41 2.31
}

@test "samples have right shares and whole stacks" {
    in_both_places check_samples
}

@test "attaching gives whole stacks, and the owners in a deadlock" {
    in_both_places check_attach
}

@test "trace mode gives kinds, waits and holders" {
    in_both_places check_trace_mode
}

@test "exact mode gives kinds, counts and holders" {
    in_both_places check_exact_mode
}

@test "from outside a container, it says that it saw nothing" {
    check_exact_mode_from_outside
}

@test "the BPF programs load" {
    guest_result check
    grep -E '^waits by BPF +yes' stdout
    grep -E '^samples by BPF +yes' stdout
    assert_equal "$(grep -E '^[^ ].* BPF +no' stdout)" ""
}

@test "the tracepoints, and events on each thread, serve without them" {
    for place in "${PLACES[@]}"; do
        check_samples "$place" thread-events
        guest_result "$place-tracepoints"
        check_holders
    done
}
