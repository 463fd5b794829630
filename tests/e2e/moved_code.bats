#!/usr/bin/env bats
# shellcheck disable=SC2154 # background sets $pid
# Code is known by what it is, wherever it was mapped from; also to an ordinary user.
load lib/symbols
load lib/stacks

SOURCE=$ROOT/tests/workloads/moved_text.c

setup_file() {
    compile "$BATS_FILE_TMPDIR/moved" moved_text.c -Wl,-z,now -ldl
    compile "$BATS_FILE_TMPDIR/plugin.so" moved_text.c -DLIBRARY -shared -fPIC
}

setup() {
    need_sampling
    enter_user_directory
    cp "$BATS_FILE_TMPDIR"/{moved,plugin.so} .
}

assert_crunch() {
    assert_equal "$(query '.rows[0] | "\(.function):\(.line)"' hotspots --by line "$@")" \
        "crunch:$(grep -n 'line of crunch' "$SOURCE" | cut -d: -f1)"
    assert_stacks '^_start;.*;main;crunch' 80
    assert_equal "$(warning jit-map-missing)" ""
}

@test "a program that copies its code onto anonymous memory keeps its names" {
    as_user krecord --scope user ./moved 150 huge
    assert_crunch
}

@test "also when it has done so before krecord attaches" {
    background ./moved 20000 huge
    wait_until grep -q ' rwxp 00000000 00:00 ' "/proc/$pid/maps"
    record -p "$pid" -d 200ms
    assert_crunch
}

@test "a library in a memfd that was closed is the file that it was copied from" {
    as_user krecord --scope user ./moved 400 memfd plugin.so
    assert_crunch
}

@test "with no such file it has its exported names and callers, and gets lines from --symbols" {
    as_user krecord --scope user ./moved 400 stdin < <(cat plugin.so)
    assert_equal "$(hottest)" crunch
    assert_crunch --symbols plugin.so
}

@test "code that is generated where a library was is not that library's" {
    record ./moved 400 reuse ./plugin.so
    assert_equal "$(hottest)" "[jit]"
}
