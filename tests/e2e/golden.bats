#!/usr/bin/env bats
# Recordings of earlier releases still read the same. See tests/golden/README.md.
load lib/common

GOLDEN=$ROOT/tests/golden

golden() {
    /usr/bin/python3 "$GOLDEN/$1.py" "${@:2}"
}

# check_assembly ARCH
check_assembly() {
    local target=$1
    [[ $1 != x86_64 ]] || target=i386:x86-64
    command -v "$1-linux-gnu-objdump" >/dev/null || objdump --help | grep -q "architectures:.* $target" ||
        skip "needs an objdump for $1"
    golden expected check 'kannotate asm' "$GOLDEN"/*/"$1"-code.data
}

@test "kreport says of each golden recording what it always did" {
    golden expected check kreport "$GOLDEN"/*/*.data
}

@test "the summary is one screen, even of locks, heap, I/O and data together" {
    local name inputs=()
    for name in gil heap io data drops; do
        inputs+=(-i "$GOLDEN/1.1.0/x86_64-$name.data")
    done
    kreport "${inputs[@]}" >summary
    assert_between "$(wc -l <summary)" 20 42
    assert_contains "$(<summary)" '262 ms for GIL'
    assert_equal "$(sed -nE '/^More/,/^$/s/^  ([a-z]+) .*/\1/p' summary | xargs)" \
        'locks waits threads heap leaks data drops io'
}

@test "the summary speaks of packets only if some were lost" {
    assert_contains "$(kreport -i "$GOLDEN/1.1.0/x86_64-drops.data")" 'lost 97 packets'
    assert_contains "$(kreport drops -i "$GOLDEN/1.1.0/x86_64-io.data")" 'lost no packets'
    assert_lacks "$(kreport -i "$GOLDEN/1.1.0/x86_64-io.data")" packets
}

@test "each view of I/O fits 80 columns" {
    type -P script >/dev/null || skip "needs script, for a terminal"
    local by
    for by in target site thread device; do
        NO_COLOR=1 script -qec "stty cols 80; kreport io --no-pager --by $by -i $GOLDEN/1.1.0/x86_64-io.data" /dev/null |
            tr -d '\r' >narrow
        assert_between "$(jq -Rn '[inputs | length] | max' narrow)" 60 80
    done
}

# in_80_columns ARGUMENT...: what kreport prints on such a terminal.
in_80_columns() {
    LC_ALL=C.UTF-8 NO_COLOR=1 script -qec "stty cols 80; kreport $* --no-pager" /dev/null | tr -d '\r'
}

@test "waits fits 80 columns, and keeps who woke each" {
    type -P script >/dev/null || skip "needs script, for a terminal"
    in_80_columns waits -i "$GOLDEN/1.1.0/x86_64-gil.data" >narrow
    assert_between "$(jq -Rn '[inputs | length] | max' narrow)" 60 80
    assert_contains "$(cat narrow)" 'woken by'
    assert_contains "$(kreport waits -i "$GOLDEN/1.1.0/x86_64-gil.data")" '  call  '
}

@test "stat cuts no figure in 80 columns" {
    type -P script >/dev/null || skip "needs script, for a terminal"
    run -0 in_80_columns stat -i "$GOLDEN/1.1.0/x86_64-runs.data"
    assert_contains "$output" 'Peak resident memory    9.21 MiB  9.19 MiB to 9.23 MiB'
    assert_lacks "$output" '…'
    assert_contains "$(kreport stat -i "$GOLDEN/1.1.0/x86_64-runs.data")" 'Least to most'
}

@test "one sample is not called samples" {
    echo 'main;work 1' >one.folded
    assert_equal "$(kreport hotspots -i one.folded | head -1)" '1 sample'
    assert_contains "$(kreport flamegraph -i one.folded)" ', 1 sample'
    assert_lacks "$(kreport flamegraph -i one.folded; kannotate callgraph -i one.folded)" '1 samples'
}

@test "kannotate finds the embedded source" {
    golden expected check 'kannotate source' "$GOLDEN"/*/*-code.data
}

@test "kannotate finds the embedded x86-64 code" {
    check_assembly x86_64
}

@test "kannotate finds the embedded aarch64 code" {
    check_assembly aarch64
}

@test "the comparison allows a new field, but no lost or changed one" {
    local edit
    cp "$GOLDEN/1.0.0/synthetic-counts.data" .
    edit_row() {
        jq ".\"kreport topdown\".rows[0] |= ($1)" "$GOLDEN/1.0.0/synthetic-counts.json" >synthetic-counts.json
    }
    edit_row 'del(.pct)'
    golden expected check 'kreport topdown' synthetic-counts.data
    for edit in '.old = 1' '.pct += 0.1' '.pct = null' '.level += 1'; do
        edit_row "$edit"
        run -1 golden expected check 'kreport topdown' synthetic-counts.data
        assert_contains "$output" 'rows[0].'
    done
}

@test "every record type of the format occurs, with just the documented fields" {
    {
        printf '#include "%s"\n' "$ROOT"/common/format/*records.h
        echo 'int printf(const char *, ...); int main(void) {'
        grep -ohE '\bRECORD_[A-Z_]+' "$ROOT"/common/format/{*records.c,writer.c} | grep -v LIMIT |
            sed 's/.*/printf("%d\\n", &);/'
        echo '}'
    } | gcc -x c -D_GNU_SOURCE -I"$ROOT" -o list_types -
    run -0 golden reader types "$GOLDEN"/*/*.data
    assert_equal "$output" "$(./list_types | sort -nu)"
}

# assert_read_alike RECORDING
assert_read_alike() {
    golden reader folded "$1" >ours
    query '.rows | group_by(.stack)[] | "\(.[0].stack | join(";")) \(map(.self_samples) | add)"' \
        folded -i "$1" >theirs
    diff <(sort ours) <(sort theirs)
}

@test "a reader written from the documents finds the same stacks" {
    for recording in "$GOLDEN"/*/*-{samples,code,trace,exact}.data; do
        assert_read_alike "$recording"
    done
}

@test "it finds them in the stored sums too" {
    local recording=$GOLDEN/1.1.0/x86_64-summed.data
    golden reader folded "$recording" | sort >sampled
    golden reader sums "$recording" | sort | diff sampled -
}

@test "that reader also understands what krecord writes today" {
    need_sampling
    compile split split.c
    krecord -- ./split 100
    assert_read_alike krecord.data
}

@test "lz4 verifies the golden recordings, and they name no real host" {
    for recording in "$GOLDEN"/*/*.data; do
        lz4 -tq "$recording"
        assert_contains golden "$(query '.host // ""' info -i "$recording")"
    done
}
