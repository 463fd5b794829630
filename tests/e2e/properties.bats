#!/usr/bin/env bats
# Recordings made up from a seed, by a writer that knows only docs/format.md.
load lib/common

@test "every view and format tells the stacks that were written, and a cut file a prefix of them" {
    local seed
    for seed in ${PROPERTY_SEEDS:-1 2 3}; do
        /usr/bin/python3 -B "$ROOT/tests/e2e/lib/agree.py" "$seed"
    done
}

@test "a recording large enough for two threads to share adds up exactly" {
    local small times by counts='[.rows[] | [.self_samples, .total_samples // 0]] | sort | flatten'
    for small in "$ROOT"/tests/golden/1.0.0/{x86_64,aarch64}-samples.data; do
        times=$((1000000 / $(query .recording.samples info -i "$small")))
        "$KPROF_BUILD/tests/tools/repeat_samples" "$small" "$times" >large
        for by in function thread; do
            assert_equal "$(query "$counts | tostring" hotspots --by "$by" -i large)" \
                "$(query "$counts | map(. * $times) | tostring" hotspots --by "$by" -i "$small")"
        done
        assert_equal "$(query .recording.samples info -i large)" \
            "$(query ".recording.samples * $times" info -i "$small")"
    done
}
