# Skips for a missing capability. Each asks the system and never our tools, which could otherwise
# skip the tests of whatever they had got wrong.

need_root() {
    ((EUID == 0)) || skip "needs root"
}

need_sampling() {
    local level
    level=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null) || skip "the kernel has no perf events"
    ((EUID == 0 || level <= 2)) || skip "perf_event_paranoid is $level, which lets only root sample"
}

need_kernel_samples() {
    need_sampling
    ((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 1)) ||
        skip "perf_event_paranoid lets only root sample the kernel"
}

need_kernel_names() {
    need_kernel_samples
    grep -qs '^0*[1-9a-f]' /proc/kallsyms || skip "kallsyms hides its addresses"
}

need_no_vmlinux() {
    local release path
    release=$(uname -r)
    for path in {/usr/lib/debug,}"/boot/vmlinux-$release" "/usr/lib/debug/lib/modules/$release/vmlinux" \
        "/lib/modules/$release/build/vmlinux"; do
        [[ ! -e $path ]] || skip "needs a machine without its vmlinux, and this has $path"
    done
}

# need_linux VERSION PURPOSE
need_linux() {
    printf '%s\n' "$1" "$(uname -r)" | sort -CV || skip "needs Linux $1, $2"
}

# tracefs_allows TEST_OPERATOR PATH: where it is mounted, or in a mount of our own.
tracefs_allows() {
    local root=/sys/kernel/tracing
    test "$1" "$root/$2" ||
        unshare --mount sh -c "mount -t tracefs none $root && test $1 $root/$2" 2>/dev/null
}

# need_tracepoints GROUP/NAME...
need_tracepoints() {
    local name
    need_kernel_samples
    for name in "$@"; do
        tracefs_allows -r "events/$name/id" || skip "cannot read the tracepoint $name in tracefs"
    done
}

need_lock_tracing() {
    need_tracepoints syscalls/sys_enter_futex sched/sched_waking
}

need_uprobes() {
    grep -q tracefs "$KPROF_BUILD/features" || skip "built without libtracefs"
    need_lock_tracing
    tracefs_allows -w uprobe_events || skip "cannot write uprobe_events in tracefs"
}

need_x86_64() {
    [[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 CPU"
}

need_32_bit_x86() {
    local program=$BATS_TEST_TMPDIR/exits
    # shellcheck disable=SC2016 # the assembler's immediates
    gcc -m32 -nostdlib -static -o "$program" -x assembler - 2>/dev/null \
        <<<'.globl _start; _start: mov $1, %eax; mov $0, %ebx; int $0x80' ||
        skip "needs a compiler for 32-bit x86"
    "$program" || skip "needs a kernel that runs 32-bit x86"
}

need_bpf() {
    need_root
    need_linux 5.15 "for the BPF programs"
    [[ -r /sys/kernel/btf/vmlinux ]] || skip "the kernel has no BTF"
    [[ -e $KPROF_BUILD/obj/record/locks/kernel/waits.bpf.o ]] || skip "built without BPF"
    local capabilities
    capabilities=0x$(sed -n 's/^CapEff:\s*//p' /proc/self/status)
    ((capabilities >> 38 & capabilities >> 39 & 1)) || skip "needs CAP_PERFMON and CAP_BPF"
}
