#!/usr/bin/env bats
# The corners of perf.data, on files that lib/perf_craft.py makes.
load lib/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PERF_BUILDID_DIR=$PWD/cache
}

craft() {
    /usr/bin/python3 "$ROOT/tests/e2e/lib/perf_craft.py" "$@" >perf.data
}

# assert_stored FIELDS EXPECTED: these columns of list_import, with a | between lines.
assert_stored() {
    local listing
    listing=$(list_import perf.data)
    assert_equal "$(cut -f "$1" <<<"$listing" | tr '\t' ' ' | paste -sd '|')" "$2"
}

# assert_functions EXPECTED [OPTION...]
assert_functions() {
    local names
    names=$(query '[.rows[].function] | sort | join(" ")' hotspots -i perf.data "${@:2}")
    assert_equal "$names" "$1"
}

# assert_warns CODE PART [OPTION...]
assert_warns() {
    local text
    text=$(warning "$1" -i perf.data "${@:3}")
    assert_contains "$text" "$2"
}

assert_waits() {
    local waits
    waits=$(query '[.rows[] | "\(.reason) \(.count) \(.wait_ns)"] | join("|")' waits --by reason -i perf.data)
    assert_equal "$waits" "$1"
}

@test "records count in the order of their times, with rounds or without" {
    for form in rounds none; do
        craft disorder $form
        assert_stored 5,6,11 "app 1000 app:1000|app 2000 app:1000|app 4000 later:1000|app 5000 later:1000"
    done
}

@test "a pipe tells its event, names and features in records" {
    craft piped
    assert_stored 2,11 "ticks app:1000"
    run -0 kreport info -i - < <(cat perf.data)
    assert_contains "$output" far
}

@test "compressed records of both kinds are one stream" {
    for form in old new; do
        craft packed $form
        assert_stored 6,11 "1000 app:1000|2000 app:1000"
    done
}

@test "damaged or exploding compression ends the reading, with the cause" {
    craft packed damaged
    assert_stored 6 "1000|2000"
    assert_warns perf-cut "compressed data is damaged"
    craft packed bomb
    assert_warns perf-cut "grows more than 8,192-fold"
}

@test "a leader's sample counts for each counter by what that grew, and a dummy is no event" {
    craft group
    assert_stored 2,7 "cycles 1000|cycles 1100|cycles 1200|instructions 300|instructions 500"
    run -0 kreport info -i perf.data
    assert_lacks "$output" dummy
}

@test "the kinds of core share an event, and two events never share a name" {
    craft hybrid
    assert_stored 2,7 "cycles:P 1|cycles:P 2|cpu_core/slots/ 3|branches 4|branches#2 5"
}

@test "losses count once, and throttling by its stream" {
    craft gaps
    run -0 --separate-stderr query .recording.lost hotspots -i perf.data
    assert_equal "$output" 7
    assert_warns perf-throttled "2 times, for 5.00 ms"
}

@test "the start is on the wall clock only if the file ties the two together" {
    craft wall_clock
    run -0 kreport info -i perf.data
    assert_contains "$output" 2020-09-13T12:26:41Z
    craft plain
    run -0 kreport info -i perf.data
    assert_lacks "$output" "$(date -u +%Y)-"
    assert_lacks "$output" 1970-
}

@test "switch records give waits, but none across a loss" {
    craft switches
    assert_waits "other 2 14000000|runqueue 1 3000000"
}

@test "the scheduler's tracepoint gives waits and their stacks, if it covers every CPU" {
    craft scheduler
    assert_waits "other 1 10000000|runqueue 1 3000000"
    run -0 --separate-stderr kreport folded --weight wait -i perf.data
    assert_contains "$output" "[app]"
    craft scheduler 2
    run -3 kreport waits -i perf.data
    assert_warns import-unused "only some CPUs were recorded"
}

@test "each entry of a branch stack counts once" {
    craft branch_stack
    run -0 --separate-stderr query '[.rows[] | "\(.address) \(.executed) \(.mispredicted)"][0]' branches -i perf.data
    assert_equal "$output" "0x1010 3 1"
    run -0 --separate-stderr query '[.warnings[].code] | join(" ")' branches -i perf.data
    assert_equal "$output" "branch-entries module-unreadable"
    run -3 kreport branches --by kind -i perf.data
    assert_contains "$output" save_type
    craft branch_stack 1
    run -0 --separate-stderr query '.rows[] | "\(.kind) \(.executed) \(.mispredicted)"' branches --by kind -i perf.data
    assert_equal "$output" "conditional 4 1"
}

@test "the CPU's list of open calls is a stack, which is cut when the list is full" {
    craft call_branches
    assert_stored 10-13 "whole app:1000 app:1010 app:1011|cut app:1000 app:1010 app:1011"
    run -3 kreport branches -i perf.data
}

@test "stack copies unwind by the file's architecture; short ones are stitched or cut" {
    local leaf='code:1004 code:1020' entry=code:1040
    for arch in x86_64 aarch64; do
        craft copied_stack $arch
        assert_stored 9- "d001 whole $leaf $entry|d002 stitched $leaf $entry|d003 cut $leaf"
    done
}

@test "copies that cannot be unwound are named, and their stacks marked as cut" {
    craft copied_stack riscv64
    assert_warns import-unused "only those of x86-64 and aarch64"
    assert_stored 10 "cut|cut|cut"
    craft copied_stack x86_64 180
    assert_warns import-unused "registers are missing"
    assert_stored 10 "cut|cut|cut"
}

@test "stack memory does not reach a converted file" {
    craft copied_stack x86_64
    grep -q SECRET-IN-MEMORY perf.data
    run -0 kreport convert -i perf.data -o converted --embed all
    lz4 -dc converted >records
    run -1 grep -q SECRET records
}

# cache_kallsyms DIRECTORY TEXT: the list of a boot with the image there, like ffffffff9a.
cache_kallsyms() {
    local directory="$1/[kernel.kallsyms]/0102030405060708090a0b0c0d0e0f1011121314"
    mkdir -p "$directory"
    printf '%b\n' "${2}000000 T _text" "${2}000100 T in_image" "${2}000200 T _etext" \
        'ffffffff9b000000 t first\t[kept_mod]' 'ffffffff9b000100 t in_module\t[kept_mod]' \
        'ffffffff9c000100 t stale\t[moved]' 'ffffffff9d000100 t bpf_prog_old\t[bpf]' >"$directory/kallsyms"
}

@test "kernel names come from the cached list of that build, moved to where it was loaded" {
    craft kernel
    assert_functions "[kept_mod] [kernel] [moved] bpf_prog_filter"
    assert_warns kernel-symbols-missing "does not run here"
    cache_kallsyms cache ffffffff9a
    assert_functions "[moved] bpf_prog_filter in_image in_module"
    rm -r cache
    cache_kallsyms archive ffffffff81
    assert_functions "[kept_mod] [moved] bpf_prog_filter in_image" --symbols archive
    craft kernel 0202030405060708090a0b0c0d0e0f1011121314
    assert_functions "[kept_mod] [kernel] [moved] bpf_prog_filter" --symbols archive
}

@test "or from a vmlinux of that build" {
    printf '%s\n' '.globl _text' '_text: .skip 256' '.type in_image, %function' 'in_image: .skip 256' \
        '.size in_image, 256' >image.s
    gcc -nostdlib -static -Wl,-e,_text,--build-id=0x1122334455667788 -o vmlinux image.s
    craft kernel 1122334455667788
    assert_functions "[kept_mod] [moved] bpf_prog_filter in_image" --symbols vmlinux
    craft kernel
    assert_functions "[kept_mod] [kernel] [moved] bpf_prog_filter" --symbols vmlinux
}

@test "a binary is taken by its build id, wherever the file has that, and never by its path alone" {
    compile first split.c -Wl,--build-id=md5
    compile second split.c -Wl,--build-id=0x0123456789abcdef0123456789abcdef
    for how in listed padded mapped; do
        cp first program
        craft binary "$PWD/program" $how
        assert_functions main
        cp second program
        assert_functions "[program]"
        assert_warns module-unreadable "is from another build"
        assert_functions main --symbols first
    done
}

@test "perf's cache has it, in either layout" {
    compile program split.c -Wl,--build-id=0xab0123456789abcd
    craft binary "$PWD/program" listed
    mkdir -p cache/.build-id/ab/0123456789abcd old/.debug/.build-id/ab
    cp program cache/.build-id/ab/0123456789abcd/elf
    mv program old/.debug/.build-id/ab/0123456789abcd
    assert_functions main
    run -0 kannotate asm main -i perf.data
    PERF_BUILDID_DIR='' HOME=$PWD/old assert_functions main
    PERF_BUILDID_DIR='' HOME=$PWD assert_functions "[program]"
    PERF_BUILDID_DIR='' HOME=$PWD assert_functions main --symbols cache
}

@test "without a build id names are said to rest on the path, and with two there are none" {
    compile program split.c -Wl,--build-id
    craft binary "$PWD/program" nowhere
    assert_functions main
    assert_warns symbols-unverified "no build id for program, so names rest on the path"
    craft binary "$PWD/program" twice
    assert_functions "[program]"
    assert_warns module-unreadable "several builds had this path"
}

@test "a binary that turns up after the conversion gives the right names and code" {
    compile program split.c -no-pie -Wl,--build-id
    craft binary "$PWD/program" listed warm
    mkdir later
    mv program later
    objcopy --only-keep-debug later/program program.debug
    run -0 kreport convert -i perf.data -o converted
    mv converted perf.data
    assert_functions "[program]"
    assert_functions warm --symbols later --no-inline
    run -0 kannotate source warm -i perf.data --symbols later
    assert_contains "$output" "warm line"
    assert_functions "[program]" --symbols program.debug
    assert_warns module-unreadable "Give the binary too" --symbols program.debug
}

@test "a JIT's map in /tmp serves only on the host that recorded, and a given one anywhere" {
    local map=/tmp/perf-$BASHPID.map here there
    echo '7f0000001000 100 compiled' >"${map##*/}"
    craft generated $BASHPID "$(uname -n)"
    mv perf.data here.data
    craft generated $BASHPID elsewhere
    cp "${map##*/}" "$map"
    here=$(of_function compiled self_samples -i here.data) || true
    there=$(of_function compiled self_samples -i perf.data) || true
    rm "$map"
    assert_equal "$here,$there" 1,
    assert_warns jit-map-missing "is not the recording machine's"
    assert_functions compiled --symbols .
}

@test "all that cannot be used is named" {
    craft unusable
    assert_stored 6,11 "2000 app:1000|4000 [guest]:0"
    for part in "hardware trace" "the fields of tracepoints" "2 records of unknown types" \
        "2 records are malformed" "1 sample fell inside virtual machines"; do
        assert_warns import-unused "$part"
    done
}

@test "what cannot be read at all gets one line with the cause" {
    for case in big-endian:big-endian 'ancient:before Linux 3.4' 'directory:--threads' 'stat:perf stat' \
        'header:header of this' 'attrs:list of events' 'eventless:describes no event'; do
        craft refused "${case%%:*}"
        run -1 kreport -i perf.data
        assert_equal "${#lines[@]}" 1
        assert_contains "$output" "${case#*:}"
    done
}

@test "joined files are refused, and do not pass for the first alone" {
    craft plain 10
    cat perf.data perf.data >joined
    run -1 kreport -i joined
    assert_contains "$output" "several perf.data files joined"
}

@test "what a file lacks is asked of perf" {
    craft without_cpus
    run -3 kreport hotspots --by cpu -i perf.data
    assert_contains "$output" "perf record --sample-cpu"
    run -3 kreport branches -i perf.data
    assert_contains "$output" "perf record -b"
    craft plain 10
    run -0 kreport trace -i perf.data -o trace.json
    assert_contains "$output" "perf record --switch-events"
}

@test "the file of a killed perf gives its whole records" {
    craft killed
    assert_stored 2,6 "cpu-clock 1000|cpu-clock 2000"
    assert_warns perf-cut "perf was killed"
    run -0 --separate-stderr query .recording.complete hotspots -i perf.data
    assert_equal "$output" false
}

@test "a file cut anywhere gives the samples before the cut" {
    local first=432 each=56 size
    craft plain 10
    mv perf.data whole
    for ((size = first + each; size < $(stat -c %s whole); size += 67)); do
        head -c $size whole >perf.data
        run -0 --separate-stderr query '"\(.recording.samples) \(.recording.complete)"' hotspots -i perf.data
        assert_equal "$output" "$(((size - first) / each < 10 ? (size - first) / each : 10)) false"
    done
}
