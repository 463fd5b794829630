# The libraries that run inside other programs, as built here, under the glibc of CentOS 7 (2.17) and
# of openEuler 20.03 (2.28). Both are conda-forge's sysroots.
# shellcheck disable=SC2153
load ../e2e/lib/guest
load ../e2e/lib/locks-trace

VERSIONS=(2.17 2.28)

# sysroot VERSION [ARCH]
sysroot() {
    local arch=${2:-$(uname -m)} prefix
    prefix=$("$ROOT/scripts/conda-prefix" "sysroot_linux-${arch#x86_}=$1") || return
    echo "$prefix/$arch-conda-linux-gnu/sysroot"
}

# compile_against SYSROOT RUN_TIME_DIRECTORY OUTPUT FILE [FLAG...]
compile_against() {
    local loader=("$1"/lib64/ld-linux*)
    compile "${@:3}" --sysroot="$1" -isystem "$1/usr/include" -{B,L}"$1/usr/lib64" -L"$1/lib64" \
        -idirafter/usr/include{,/"$(uname -m)"-linux-gnu} \
        "-Wl,--dynamic-linker=$2/${loader[0]##*/},--disable-new-dtags,-rpath,$2,-rpath-link,$1/lib64"
}

# compile_old VERSION OUTPUT FILE [FLAG...]: the program runs with that glibc, too.
compile_old() {
    local root
    root=$(sysroot "$1")
    compile_against "$root" "$root/lib64" "${@:2}"
}

setup_file() {
    local version
    command -v micromamba >/dev/null || skip "needs micromamba, to fetch old versions of glibc"
    export PROGRAMS=$BATS_FILE_TMPDIR
    for version in "${VERSIONS[@]}"; do
        compile_old "$version" "$PROGRAMS/loaded-$version" loaded_libraries.c -Wl,--as-needed
        compile_old "$version" "$PROGRAMS/scenes-$version" locks_scenes.c
    done
}

# assert_loaded OUTPUT VERSION LIBRARY
assert_loaded() {
    assert_equal "${1%%$'\n'*}" "glibc $2"
    assert_contains "$1" "/${3##*/}"
}

@test "every library loads, into a program that has neither libdl nor libpthread" {
    for version in "${VERSIONS[@]}"; do
        for library in "$KPROF_BUILD"/libkrecord*.so; do
            assert_loaded "$(LD_PRELOAD=$library "$PROGRAMS/loaded-$version")" "$version" "$library"
        done
    done
}

@test "so does every library of the aarch64 build" {
    local root
    root=$(sysroot 2.17 aarch64)
    mkdir -p "$GUEST_BIN" "$GUEST_ROOT/old"
    cp "$root"/lib64/{ld-linux-aarch64,libc,libdl,libpthread}.so.* "$GUEST_ROOT/old"
    WORKLOAD_CC=aarch64-linux-gnu-gcc compile_against "$root" /old "$GUEST_BIN/loaded" loaded_libraries.c
    WORKLOAD_CC=aarch64-linux-gnu-gcc compile_against "$root" /old "$GUEST_BIN/scenes" locks_scenes.c
    for library in "$GUEST_BUILD"/libkrecord*.so; do
        guest_job "${library##*/}" <<<"LD_PRELOAD=/usr/local/bin/${library##*/} loaded"
    done
    guest_job exact user <<<'krecord -F 99 --locks=exact -- scenes holders 10'
    guest_boot --slow-icount
    for library in "$GUEST_BUILD"/libkrecord*.so; do
        guest_result "${library##*/}"
        assert_loaded "$output" 2.17 "$library"
    done
    guest_result exact
    assert_equal "$(first_lock '"\(.lock) \(.acquisitions) \(.holders[0].function)"')" "shared_lock 40 long_holder"
}

# check_scenes MODE
check_scenes() {
    local version kind
    for version in "${VERSIONS[@]}"; do
        echo "with glibc $version:"
        krecord --locks="$1" -- "$PROGRAMS/scenes-$version" holders >truth.json
        assert_equal "$(first_lock '"\(.lock) \(.kind) \(.holders[0].function)"')" "shared_lock mutex long_holder"
        assert_true_wait "$(first_lock .wait_ns)"
        for kind in rwlock semaphore cond barrier; do
            krecord --locks="$1" -- "$PROGRAMS/scenes-$version" "$kind" 10 >truth.json
            check_kind "$kind"
        done
    done
}

@test "exact mode gives kinds, waits and holders" {
    need_sampling
    check_scenes exact
}

@test "so does trace mode" {
    need_lock_tracing
    check_scenes trace
}

@test "a program links with libkrecord.so, and ProfilerStart records it" {
    need_sampling
    compile_old 2.17 profiled gperftools_user.c -I"$ROOT/record/api" -L"$KPROF_BUILD" -lkrecord \
        -Wl,-rpath,"$KPROF_BUILD"
    ./profiled undisturbed krecord.data
    assert_between "$(of_function inside total_pct)" 90 100
}
