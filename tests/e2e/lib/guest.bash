# An emulated aarch64 machine with a PMU, for tests/arm64. A boot takes seconds, so a file queues
# its jobs and boots in setup_file, and its tests read the results with this machine's tools:
#
#     setup_file() {
#         guest_compile split split.c
#         guest_job basic <<<'krecord -- split 300'
#         guest_boot
#     }
#     @test "..." {
#         guest_result basic
#         assert_between "$(of_function hot self_pct)" 70 80
#     }
#
# The guest has busybox, the static krecord and its libraries, tracefs, cgroup2 and
# perf_event_paranoid 2. `make guest-programs` builds what it needs.

# shellcheck source=tests/e2e/lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

GUEST_BUILD=$KPROF_BUILD/static-aarch64
# What is put under GUEST_ROOT appears under / in the guest. GUEST_BIN is on its PATH.
GUEST_ROOT=$BATS_FILE_TMPDIR/root
GUEST_BIN=$GUEST_ROOT/usr/local/bin
GUEST_RESULTS=$BATS_FILE_TMPDIR/results

# guest_compile NAME FILE [FLAG...]: cross-compiles tests/workloads/FILE to $GUEST_BIN/NAME.
guest_compile() {
    mkdir -p "$GUEST_BIN"
    WORKLOAD_CC=aarch64-linux-gnu-gcc WORKLOAD_CXX=aarch64-linux-gnu-g++ \
        compile "$GUEST_BIN/$1" "${@:2}"
}

# guest_job NAME [USER] <SCRIPT: queues a script for the next boot. It runs under `sh -e`, in an
# empty directory, as root or as the ordinary user `user`, for at most 240 s of the guest's clock.
guest_job() {
    mkdir -p "$GUEST_ROOT/jobs"
    cat >"$GUEST_ROOT/jobs/$1"
    echo "$1 ${2:-root}" >>"$GUEST_ROOT/jobs/.queue"
}

# guest_boot [--cpu MODEL] [--midr VALUE] [--cpus COUNT] [--icount | --slow-icount]
#            [--append KERNEL_ARGUMENTS] [--kernel FILE] [--two-nodes]:
# runs the queued jobs in order. Only with --icount are instructions counted; time then passes at
# one instruction a nanosecond, whatever the load on this machine. --slow-icount gives each four, so
# a workload that runs for a given time takes a quarter as long to emulate. `--cpu max,pauth-impdef=on`
# has pointer authentication. Unless GUEST_ROOT has a C library, it gets the cross-compiler's.
guest_boot() {
    local model=neoverse-n1 midr='' append='' options=() kernel='' system node
    while (($#)); do
        case $1 in
        --cpu) model=$2 && shift ;;
        --midr) midr=,midr=$2 && shift ;;
        --cpus) options+=(-smp "$2") && shift ;;
        --icount) options+=(-icount 'shift=0,sleep=off') ;;
        --slow-icount) options+=(-icount 'shift=2,sleep=off') ;;
        --kernel) kernel=$2 && shift ;;
        --two-nodes)
            for node in 0 1; do
                options+=(-object "memory-backend-ram,id=ram$node,size=512M"
                    -numa "node,cpus=$node,memdev=ram$node")
            done
            ;;
        --append) append=$2 && shift ;;
        *) fail "guest_boot: unknown option $1" || return ;;
        esac
        shift
    done
    system=$(guest_system)
    guest_fill_root "$system"
    (cd "$GUEST_ROOT" && find . | cpio --quiet -o -H newc -R 0:0) >"$BATS_FILE_TMPDIR/initrd"
    rm "$GUEST_ROOT/jobs/.queue"
    # Each job has its limit in the guest. These catch a stuck kernel, and spare a starved emulator.
    timeout --foreground 1500 prlimit --cpu=400 qemu-system-aarch64 -accel tcg -M virt -m 1024 \
        -cpu "$model$midr" "${options[@]}" -nodefaults -display none -no-reboot \
        -serial "file:$BATS_FILE_TMPDIR/console" \
        -kernel "${kernel:-$system/vmlinuz}" -initrd "$BATS_FILE_TMPDIR/initrd" \
        -append "console=ttyAMA0 quiet panic=-1 cryptomgr.notests $append" </dev/null 3>&- || true
    guest_unpack_results "$BATS_FILE_TMPDIR/console"
}

# guest_result NAME [STATUS]: moves to a copy of the job's directory, sets $output and $stderr,
# and fails unless the job ended with that status, by default 0.
guest_result() {
    cd "$GUEST_RESULTS/$1" || return
    output=$(<stdout) stderr=$(<stderr)
    [[ $(<status) == "${2:-0}" ]] || fail "job $1 ended with status $(<status): $output $stderr"
}

guest_system() {
    "$ROOT/scripts/debian-root" guest kernel busybox-static
}

guest_fill_root() {
    [[ -x $GUEST_BUILD/krecord ]] || fail "no $GUEST_BUILD/krecord: run make guest-programs" || return
    mkdir -p "$GUEST_BIN" "$GUEST_ROOT"/{bin,dev,etc,lib,proc,results,sys,tmp}
    cp "$1/usr/bin/busybox" "$GUEST_ROOT/bin"
    ln -sf busybox "$GUEST_ROOT/bin/sh"
    cp "$ROOT/tests/e2e/lib/guest-init" "$GUEST_ROOT/init"
    find "$GUEST_BUILD/" -maxdepth 1 \( -name krecord -o -name 'lib*.so*' \) -exec cp -P {} "$GUEST_BIN" \;
    printf '%s\n' root:x:0:0::/tmp:/bin/sh user:x:1000:1000::/tmp:/bin/sh >"$GUEST_ROOT/etc/passwd"
    printf '%s\n' root:x:0: user:x:1000: >"$GUEST_ROOT/etc/group"
    if [[ ! -e $GUEST_ROOT/lib/aarch64-linux-gnu ]]; then
        guest_add_libraries "$GUEST_BIN"/*
        guest_add_library libgcc_s.so.1 # the C library loads it to cancel a thread
    fi
    chmod -R a+rX "$GUEST_ROOT"
    chmod 1777 "$GUEST_ROOT/tmp"
}

guest_add_libraries() {
    local name
    for name in $(readelf -d "$@" 2>/dev/null | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u); do
        guest_add_library "$name"
    done
}

guest_add_library() {
    local path
    [[ ! -e $GUEST_ROOT/lib/$1 ]] || return 0
    path=$(aarch64-linux-gnu-gcc -print-file-name="$1")
    [[ $path == /* ]] || path=$GUEST_BIN/$1
    [[ -e $path ]] || return 0
    cp "$path" "$GUEST_ROOT/lib/$1"
    guest_add_libraries "$path"
}

guest_unpack_results() {
    grep -q '^results end' "$1" || fail "the guest did not finish: $(tail -n 40 "$1")" || return
    mkdir -p "$GUEST_RESULTS"
    tr -d '\r' <"$1" | sed '1,/^results begin/d; /^results end/,$d' | base64 -d |
        tar -xz -m --no-same-owner -C "$GUEST_RESULTS"
}
