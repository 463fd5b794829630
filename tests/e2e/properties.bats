#!/usr/bin/env bats
# Recordings made up from a seed, by a writer that knows only docs/format.md.
load lib/common

@test "every view and format tells the stacks that were written, and a cut file a prefix of them" {
    local seed
    for seed in ${PROPERTY_SEEDS:-1 2 3}; do
        /usr/bin/python3 -B "$ROOT/tests/e2e/lib/agree.py" "$seed"
    done
}
