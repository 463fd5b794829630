#!/usr/bin/env bats
# What docs/limits.md promises, on recordings that krecord would never write.
# shellcheck disable=SC2154 # bats sets $stderr
load lib/common

MIB=$((1 << 20))
COMMANDS=(kreport 'kreport info' 'kreport hotspots --by line' 'kreport tree' 'kreport tree --callers'
    'kreport folded' 'kreport timeline' 'kreport advice' 'kreport diff krecord.data krecord.data'
    'kreport flamegraph' 'kreport trace' 'kreport html' kannotate 'kannotate cfg' 'kannotate callgraph')

craft() {
    /usr/bin/python3 "$ROOT/tests/e2e/lib/craft.py" "$@" >krecord.data
}

# capped COMMAND...: with 128 MiB of address space. AddressSanitizer needs terabytes of that, and
# has a limit of its own.
capped() {
    if [[ -n ${KPROF_SANITIZED:-} ]]; then
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:quarantine_size_mb=1:hard_rss_limit_mb=256 "$@"
    else
        prlimit --as=$((128 * MIB)) "$@"
    fi
}

# assert_warnings CODES: the samples are all there, and these are the warnings beside the file's note.
assert_warnings() {
    capped kreport hotspots --format json >report.json
    assert_equal "$(jq -r '"\(.recording.samples) \([.warnings[].code] - ["work"] | unique | join(","))"' report.json)" \
        "100 $1"
}

assert_refused() {
    run -1 --separate-stderr capped kreport
    assert_contains "$stderr" "$1"
    assert_equal "$output" ""
}

@test "every view reads the deepest stack, and a deeper one is refused" {
    local command
    craft depth 32768
    for command in "${COMMANDS[@]/%tree*/tree --format csv}" 'kreport pprof' 'kreport tree --callers --format csv'; do
        # shellcheck disable=SC2086 # a command with its options
        capped $command -o out
    done
    assert_equal "$(kreport folded | tr -cd ';' | wc -c)" 32767
    craft depth 32769
    assert_refused "deeper than the limit of 32768 frames"
}

@test "a name of 1 MiB is whole, and a record with a longer one is left out" {
    craft name $MIB
    assert_warnings ""
    assert_equal "$(jq '.rows[0].function | length' report.json)" $MIB
    craft name $((MIB + 1))
    assert_warnings damaged
    assert_equal "$(jq -r '.rows[0].function' report.json)" '[work]'
}

@test "a chunk, a list or an event past its limit is left out" {
    local case
    for case in "chunk $((16 * MIB))" "list $MIB" "events 256"; do
        craft "${case% *}" "${case#* }"
        assert_warnings ""
        craft "${case% *}" $((${case#* } + 1))
        assert_warnings damaged
    done
}

@test "a small file that unpacks to huge tables is refused before they are built" {
    craft stacks 1100
    assert_refused "limit of 1024 MiB of stacks"
    craft lines 64
    assert_refused "MiB of frames, names, lines and code"
    craft source 272
    assert_refused "limit of 256 MiB of source text"
}

@test "a frame that is defined again and again costs no memory" {
    craft repeated-frame 200000
    assert_warnings damaged
}

# Trying each in full would take minutes.
@test "false chunks that lie inside one another are passed over" {
    craft false-starts 200000
    assert_warnings damaged
}

@test "no string of a recording reaches the terminal as a control code, or runs as a command" {
    local command format
    # shellcheck disable=SC2016 # it must not be expanded
    craft text $'mark\e]0;title\a\r\b\x7f\xc2\x9b2J\x9b2J''$(touch ran)`touch ran`;touch ran;"'\'
    for command in "${COMMANDS[@]}" 'kreport samples'; do
        for format in '' --format={json,csv,tsv}; do
            # shellcheck disable=SC2086 # a command with its options
            may_fail $command $format >out 2>&1 || [[ $?:$(<out) == 2:*--format* ]]
            [[ -n $format ]] || grep -q mark out || fail "$command shows no name"
            ! LC_ALL=C grep -aP '[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!$)|\x9b2J' out >found ||
                fail "$command $format: $(cat -v found)"
        done
    done
    [[ ! -e ran ]] || fail "a command ran"
}

@test "a recording's architecture does not choose the program that disassembles" {
    mkdir bin
    printf '#!/bin/sh\n: >%s/ran\n' "$PWD" >bin/own-linux-gnu-objdump
    chmod +x bin/*
    local arch
    for arch in own "$PWD/bin/own"; do
        craft arch "$arch"
        PATH=$PWD/bin:$PATH run -3 kannotate asm
        assert_contains "$output" "$arch"
        PATH=$PWD/bin:$PATH kreport html -o report.html
    done
    [[ ! -e ran ]] || fail "the program ran"
}

secrets_in_report() {
    kreport html "$@" -o report.html || return
    grep -c the_secret report.html || true
}

@test "HTML takes a file that a recording names only with its hash, or from under --source" {
    mkdir source source-private
    echo the_secret | tee private >source-private/file
    local path
    for path in "$PWD/private" private ../private /x/../../private ../source-private/file; do
        craft path "$path"
        assert_equal "$(secrets_in_report --source source)" 0
    done
    craft path "$PWD/private" "$(echo other | sha1sum | cut -c1-40)"
    assert_equal "$(secrets_in_report)" 0
    craft path "$PWD/private" "$(sha1sum private | cut -c1-2)"
    assert_equal "$(secrets_in_report)" 0

    craft path "$PWD/private" "$(sha1sum private | cut -c1-40)"
    assert_equal "$(secrets_in_report)" 1
    craft path /elsewhere/file
    assert_equal "$(secrets_in_report --source source-private)" 1
}
