# Debian 11 on an emulated aarch64 machine, with Debian 13 in a container.
load release

setup_file() {
    boot_release bullseye trixie
}

@test "it is Linux 5.10 with glibc 2.31, and the container has 2.41" {
    check_versions 5.10 2.31 2.41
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

@test "the kernel is too old for BPF, and --check says so" {
    guest_result check
    grep -E '^waits by BPF +no .*Linux 5\.15' stdout
    grep -E '^samples by BPF +no .*events on each thread serve' stdout
}
