#!/usr/bin/env bats
# make demo, after its packages are installed.
# shellcheck disable=SC2016 # the stubs expand their own variables
load ../e2e/lib/common

setup() {
    enter_user_directory
    mkdir -m 777 demo
    gcc -O2 -g -o demo/wordcount "$ROOT/docs/examples/wordcount.c"
    cp "$ROOT/scripts/demo" run-demo
}

# stub NAME SCRIPT
stub() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod 755 "$1"
}

@test "the demo finds the example's bug, and draws it" {
    run -0 as_user ./run-demo .
    assert_contains "$output" "Top functions"
    assert_lacks "$output" sudo
    assert_contains "$(<demo/wordcount.svg)" find_word
    assert_between "$(of_function find_word total_pct -i demo/wordcount.data)" 50 100
}

@test "where only root may record (simulated), the demo explains and uses sudo for that alone" {
    mv krecord real-krecord
    stub cat 'case $1 in *paranoid) echo 3 ;; *) exec /bin/cat "$@" ;; esac'
    stub krecord '[ "$AS_ROOT" ] && exec ./real-krecord "$@"'
    stub sudo 'echo "$*" >>sudo.log; AS_ROOT=1 exec "$@"'
    run -0 as_user ./run-demo .
    assert_contains "$output" "kernel.perf_event_paranoid is 3"
    assert_equal "$(<sudo.log)" "./krecord -o - -- ./demo/wordcount"
    assert_contains "$(<demo/wordcount.svg)" find_word
}
