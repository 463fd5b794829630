# Follows a user on a fresh installation of the Debian release $RELEASE: building with ever more
# libraries, and testing what was built, on this machine's kernel and then booted on the release's own.
# Each test starts from what the one before has left.
# shellcheck disable=SC2153,SC2154 # the test file sets $RELEASE, and bats $output

# shellcheck source=tests/e2e/lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../e2e/lib/common.bash"

SYSTEM=$BATS_FILE_TMPDIR/root
SYSTEM_BUILD=$BATS_FILE_TMPDIR/build

setup_file() {
    need_root
    "$ROOT/scripts/debian-mirror" >/dev/null || skip "needs a mirror of Debian: set DEBIAN_MIRROR"
    cp -a --reflink=auto "$("$ROOT/scripts/debian-system" "$RELEASE")" "$SYSTEM"
    mkdir "$SYSTEM_BUILD"
}

inside() {
    "$ROOT/scripts/in-root" "$SYSTEM" "$SYSTEM_BUILD" "$@"
}

install_inside() {
    inside env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >/dev/null
}

# build TARGET: prints only what make, the compilers and the linker have to say.
build() {
    inside make -s V=1 BUILD=/opt "$1"
}

check_missing_packages_are_named() {
    local packages
    run -2 build all
    assert_equal "${#lines[@]}" 2 # the second is make's
    assert_contains "${lines[0]}" "Packages are missing. Install them with: apt-get install "
    read -ra packages <<<"${lines[0]#*apt-get install }"
    install_inside "${packages[@]}"
}

# check_build TARGET LOST...: there is no warning, and exactly these features are said to be left out.
check_build() {
    run -0 build "$1"
    assert_equal "$(sed '/^Building without these/d; s/^  \([^:]*\): needs .*/\1/' <<<"$output")" \
        "$(printf '%s\n' "${@:2}")"
}

check_build_without_optional_libraries() {
    check_build all --lock-functions "reading pprof profiles" "event names of the CPU vendors" \
        "kreport tui and top" "everything that runs as BPF"
    run -0 inside /opt/krecord --check
    grep -E '^waits by BPF +no .*built without BPF' <<<"$output"
    grep -E '^uprobes +no .*built without libtracefs' <<<"$output"
    inside sh -ec 'cd /tmp; /opt/krecord --locks=trace -- sleep 0.1; /opt/kreport pprof -o profile.pb.gz'
    assert_contains "$(inside /opt/kreport waits -i /tmp/krecord.data)" nanosleep
    run -1 inside /opt/kreport -i /tmp/profile.pb.gz
    assert_contains "$output" "built without protobuf-c"
}

# check_build_with_optional_libraries LOST...
check_build_with_optional_libraries() {
    inside scripts/packages install build
    install_inside clang libbpf-dev
    check_build all "$@"
    inside /opt/kreport info -i /tmp/profile.pb.gz
}

# Debian 11's bats is too old, and it has no gojq. This machine's are a script and a static program.
add_test_tools() {
    install_inside lld llvm faketime musl-tools bpftool libgoogle-perftools-dev google-perftools
    tar -c -C / usr/bin/{bats,gojq} usr/{lib,libexec}/bats-core | tar -x -C "$SYSTEM"
}

# files_of NAME...
files_of() {
    printf 'tests/e2e/%s.bats\n' "$@"
}

check_tests_on_this_kernel() {
    local tests units=("$ROOT"/tests/unit/*.c)
    add_test_tools
    check_build test-programs
    units=("${units[@]/#"$ROOT"//opt}")
    # shellcheck disable=SC2086 # a list of names
    mapfile -t tests < <(files_of ${RECORDING_TESTS:?is set by make test-installed-systems})
    inside scripts/run-tests /opt "${units[@]%.c}" "${tests[@]}"
}

check_tests_on_own_kernel() {
    local kernel tests
    kernel=$("$ROOT/scripts/debian-root" --arch "$(dpkg --print-architecture)" --release "$RELEASE" \
        --whole "$RELEASE-kernel" kernel busybox-static)
    # shellcheck disable=SC2086
    mapfile -t tests < <(files_of $RECORDING_TESTS)
    "$ROOT/tests/systems/booted/boot" "$SYSTEM" "$kernel" "$SYSTEM_BUILD" scripts/run-tests /opt "${tests[@]}"
}
