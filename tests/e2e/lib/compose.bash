# Recordings composed from a description, and questions about them.

# compose FILE DESCRIPTION: see compose.py. The description is a jq expression.
compose() {
    local plan
    plan=$(jq -cn "$2")
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/compose.py" "$plan" >"$1"
}

# assert_json EXPECTED FILTER TOOL ARGUMENT...
assert_json() {
    local expected=$1 filter=$2 actual
    shift 2
    "$@" --format json >answer.json 2>answer.err
    actual=$(jq -c "$filter" answer.json)
    assert_equal "$actual" "$expected"
}

# assert_selves EXPECTED ARGUMENT...: each sampled function with its number of samples.
assert_selves() {
    assert_json "\"$1\"" \
        '[.rows[] | select(.self_samples > 0) | "\(.function)=\(.self_samples)"] | sort | join(" ")' \
        kreport hotspots "${@:2}"
}

# assert_says STATUS TEXT COMMAND...
assert_says() {
    run "-$1" "${@:3}"
    # shellcheck disable=SC2154 # bats sets $output
    assert_contains "$output" "$2"
}
