# Debian 11, from debootstrap.
export RELEASE=bullseye
load system

@test "make names the packages that are missing, in one message" {
    check_missing_packages_are_named
}

@test "with only those, it builds without a warning, and lacks only the optional features" {
    check_build_without_optional_libraries
}

@test "its libtracefs and libbpf are too old, which costs only their features" {
    check_build_with_optional_libraries --lock-functions "everything that runs as BPF"
}

@test "the tests pass with its compiler and libraries" {
    check_tests_on_this_kernel
}

@test "and on its kernel" {
    check_tests_on_own_kernel
}
