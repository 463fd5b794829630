# Boots one release of Debian for aarch64, with its own kernel and C library, and with the other
# release in a container. Everything is recorded once in each PLACE, `host` and `container`.

# shellcheck source=tests/e2e/lib/guest.bash
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/lib/guest.bash"
# shellcheck source=tests/e2e/lib/locks-trace.bash
source "$ROOT/tests/e2e/lib/locks-trace.bash"
# shellcheck source=tests/e2e/lib/stacks.bash
source "$ROOT/tests/e2e/lib/stacks.bash"

PLACES=(host container)
KINDS=(rwlock semaphore cond barrier)
RECORD_SAMPLES='krecord -e cpu-clock --scope user --embed lines'

# release_root CODENAME
release_root() {
    "$ROOT/scripts/debian-root" --release "$1" "$1" kernel libc6 libgcc-s1 libc6-dev linux-libc-dev
}

# furnish DIRECTORY CODENAME: gives it that release's C library, and the workloads in /app.
furnish() {
    local system libraries=usr/lib/aarch64-linux-gnu
    system=$(release_root "$2")
    mkdir -p "$1"/{bin,dev,lib/aarch64-linux-gnu,proc,results,sys,usr/local/bin}
    cp -P "$system/$libraries"/{ld,libc,libdl,libpthread,libgcc_s}[-.]*so* "$1/lib/aarch64-linux-gnu"
    ln -s aarch64-linux-gnu/ld-linux-aarch64.so.1 "$1/lib"
    cp "$(guest_system)/usr/bin/busybox" "$1/bin/sh"
    cp -r "$BATS_FILE_TMPDIR/app" "$1"
}

# For the older release, so that they run on both.
compile_workloads() {
    local system flags
    system=$(release_root bullseye)
    flags=(--sysroot="$system" -isystem{"$system"/usr/include/aarch64-linux-gnu,"$system"/usr/include}
        -{B,L}"$system/usr/lib/aarch64-linux-gnu")
    mkdir "$BATS_FILE_TMPDIR/app"
    WORKLOAD_CC=aarch64-linux-gnu-gcc compile "$BATS_FILE_TMPDIR/app/split" split.c "${flags[@]}"
    WORKLOAD_CC=aarch64-linux-gnu-gcc compile "$BATS_FILE_TMPDIR/app/scenes" locks_scenes.c "${flags[@]}"
}

# `host COMMAND...` and `container COMMAND...` run it there.
write_launchers() {
    printf '%s\n' '#!/bin/sh' 'exec "$@"' >"$GUEST_BIN/host"
    cat >"$GUEST_BIN/container" <<'EOF'
#!/bin/sh -e
[ $$ = 1 ] || exec unshare -m -p -f container "$@"
mount -t proc proc /container/proc
for place in dev results sys usr/local/bin; do mount -o rbind /$place /container/$place; done
exec chroot /container sh -c 'cd "$0" && "$@"; exit' "$PWD" "$@"
EOF
    chmod +x "$GUEST_BIN"/{host,container}
}

# queue_jobs PLACE. krecord runs on the host, except in exact mode.
queue_jobs() {
    local quiet='-F 99 --scope user --embed lines'
    local kinds="sh -ec 'for kind in ${KINDS[*]}; do /app/scenes \$kind 5 >\$kind.json; done'"
    guest_job "$1-samples" <<<"$RECORD_SAMPLES -- $1 /app/split 400"
    guest_job "$1-attach" <<EOF
$1 /app/split 600000 &
$1 /app/scenes deadlock &
until pidof split && [ \$(grep -ls ^98 /proc/\$(pidof scenes)/task/*/syscall | wc -l) = 3 ]; do sleep 0.1; done
$RECORD_SAMPLES -d 0.2 -o samples.data -p \$(pidof split)
kill \$(pidof split)
krecord $quiet --locks=trace -d 0.4 -p \$(pidof scenes)
kill \$(pidof scenes)
wait
EOF
    guest_job "$1-trace-holders" <<<"krecord $quiet --locks=trace -- $1 /app/scenes holders >truth.json"
    guest_job "$1-trace-kinds" <<<"krecord $quiet --locks=trace -- $1 $kinds"
    guest_job "$1-exact-holders" <<<"$1 krecord $quiet --locks=exact -- /app/scenes holders 10 >truth.json"
    guest_job "$1-exact-kinds" <<<"$1 krecord $quiet --locks=exact -- $kinds"
}

# boot_release HOST_CODENAME CONTAINER_CODENAME: also runs the jobs that the caller has queued.
boot_release() {
    local place
    "$ROOT/scripts/debian-mirror" >/dev/null || skip "needs a mirror of Debian: set DEBIAN_MIRROR"
    release_root "$1" >/dev/null
    compile_workloads
    furnish "$GUEST_ROOT" "$1"
    furnish "$GUEST_ROOT/container" "$2"
    write_launchers
    guest_job check <<<'krecord --check'
    # shellcheck disable=SC2016 # for the guest's shell
    guest_job versions <<<'uname -r; for place in host container; do $place /lib/aarch64-linux-gnu/libc.so.6; done'
    guest_job outside <<<'krecord -F 99 --scope user --locks=exact -- container /app/scenes holders 10 >truth.json'
    for place in "${PLACES[@]}"; do
        queue_jobs "$place"
    done
    guest_boot --kernel "$(release_root "$1")/vmlinuz" --slow-icount
}

# check_versions LINUX HOST_GLIBC CONTAINER_GLIBC
check_versions() {
    guest_result versions
    assert_equal "$(sed -nE '1s/^([0-9]+\.[0-9]+).*/\1/p; s/.*release version ([0-9.]+)\./\1/p' stdout | xargs)" "$*"
}

# in_both_places CHECK [ARGUMENT...]: the check gets the place as its first argument.
in_both_places() {
    local place
    for place in "${PLACES[@]}"; do
        echo "in the $place:"
        "$1" "$place" "${@:2}"
    done
}

# check_samples PLACE [JOB]
check_samples() {
    guest_result "$1-${2:-samples}"
    assert_between "$(of_function hot total_pct --comm split)" 70 80
    assert_between "$(of_function warm total_pct --comm split)" 20 30
    assert_stacks '^_start;__libc_start_main;.*main;run;(hot|warm)' 95
}

check_attach() {
    guest_result "$1-attach"
    assert_between "$(of_function hot total_pct -i samples.data)" 99 100
    assert_between "$(of_function __libc_start_main total_pct -i samples.data)" 99 100
    check_deadlock
}

# check_kinds PLACE MODE
check_kinds() {
    local kind
    guest_result "$1-$2-kinds"
    for kind in "${KINDS[@]}"; do
        cp "$kind.json" truth.json
        check_kind "$kind"
    done
}

check_trace_mode() {
    guest_result "$1-trace-holders"
    check_holders
    check_kinds "$1" trace
}

check_exact_mode() {
    guest_result "$1-exact-holders"
    assert_equal "$(first_lock '"\(.lock) \(.kind) \(.acquisitions) \(.holders[0] | site)"')" \
        "shared_lock mutex 40 $(marked locks_scenes.c long_holder releases)"
    assert_true_wait "$(first_lock .wait_ns)"
    assert_equal "$(first_lock '[.waiters[].stack[] | select(. == "[truncated]")] | length')" 0
    check_kinds "$1" exact
}

# The library cannot reach a krecord that is outside its container.
check_exact_mode_from_outside() {
    guest_result outside
    assert_equal "$(jq .acquisitions truth.json)" 40
    assert_contains "$stderr" "locks were not counted"
    assert_contains "$stderr" "--locks=trace sees them"
}
