#!/usr/bin/env bats
# Stored sums make a recording faster to read, and change nothing that is said of it.
load lib/common

GOLDEN=$ROOT/tests/golden

# pair RECORDING: copies it into plain/ and, with sums, into summed/.
pair() {
    install -D -m 644 -t plain "$1"
    install -D -m 644 -t summed "$1"
    add_sums "summed/${1##*/}"
}

# assert_same_answer ARGUMENT...
assert_same_answer() {
    (cd plain && kreport "$@" >../plain.txt 2>&1)
    (cd summed && kreport "$@" >../summed.txt 2>&1)
    [[ -s plain.txt ]]
    diff plain.txt summed.txt
}

has_sums() {
    /usr/bin/python3 "$GOLDEN/reader.py" sums "$1" >/dev/null 2>&1
}

# A program whose recording is large with --embed all, however few its samples.
compile_bulky() {
    {
        echo 'int main(void) { for (volatile long i = 0; i < 50000000; i++); }'
        head -c 300000 /dev/urandom | base64 | sed 's|^|// |'
    } >bulky.c
    gcc -g -o bulky bulky.c
}

@test "each view that reads sums says the same without them" {
    local recording name
    for recording in "$GOLDEN"/1.0.0/*-samples.data "$GOLDEN"/1.1.0/x86_64-{heap,hidden}.data; do
        name=${recording##*/}
        pair "$recording"
        assert_same_answer hotspots -i "$name" --format json
        assert_same_answer tree -i "$name" --format json
        assert_same_answer tree -i "$name" --callers --min-pct 0 --no-inline
        assert_same_answer folded -i "$name"
        assert_same_answer flamegraph -i "$name"
    done
    assert_same_answer hotspots -i x86_64-samples.data -e page-faults --format json
}

@test "files with sums merge with each other, and with files that have none" {
    pair "$GOLDEN/1.0.0/x86_64-samples.data"
    pair "$GOLDEN/1.1.0/x86_64-hidden.data"
    local inputs=(-i x86_64-samples.data -i "$GOLDEN/1.0.0/x86_64-code.data" -i .)
    assert_same_answer hotspots "${inputs[@]}" --format json
    assert_same_answer folded "${inputs[@]}" --format json
}

@test "only unfiltered calls come from the sums, and only from a file that is as it was written" {
    local summed=$GOLDEN/1.1.0/x86_64-summed.data samples arguments
    samples=$(query .recording.samples hotspots -i "$summed")
    repeat_samples "$summed" 2 >twice.data
    assert_equal "$(query .recording.samples hotspots -i twice.data)" $((2 * samples))

    add_sums --index twice.data # it now vouches for sums of half its samples
    for arguments in hotspots 'hotspots --by function --no-inline' 'tree --callers' folded; do
        # shellcheck disable=SC2086
        assert_equal "$(query .recording.samples $arguments -i twice.data)" "$samples"
    done
    for arguments in summary 'hotspots --by line' 'hotspots --by thread' 'tree main' \
        'folded --time ..1h' 'folded --ignore none' 'folded --weight cpu' 'folded --symbols .'; do
        # shellcheck disable=SC2086
        assert_equal "$(query .recording.samples $arguments -i twice.data)" $((2 * samples))
    done
}

@test "krecord adds sums to a large file, and convert adds them later" {
    need_sampling
    compile_bulky
    krecord -o large.data --embed all --scope user -- ./bulky
    has_sums large.data
    krecord -o series --rotate 1m --embed all --scope user -- ./bulky
    has_sums series/*
    krecord -o - --embed all --scope user -- ./bulky | cat >piped.data
    run -1 has_sums piped.data
    kreport convert -i piped.data -o converted.data
    has_sums converted.data
    kreport folded -i piped.data >piped
    kreport folded -i converted.data | diff piped -
}
