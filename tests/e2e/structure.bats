# scripts/check_structure.py, which `make lint` runs, on small trees that break each of its rules.
load lib/common

# write FILE LINE...
write() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
}

check() {
    "$ROOT/scripts/check_structure.py" .
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    write common/base/text.h 'struct text { int size; };'
    write common/format/file.h '#include "common/base/text.h"' '#include <stdio.h>'
    write record/session/session.h '#include "common/format/file.h"' 'struct session;'
    write record/main.c '#include "record/session/session.h"' 'struct session {' '};'
    write report/view.h '#include "common/base/text.h"'
}

@test "a layered tree passes, whatever its comments and strings say" {
    write common/base/text.c '/*' '#include "report/view.h"' 'struct text {' '*/' \
        'const char *example = "struct text {";' 'struct text empty = (struct text){0};'
    run -0 check
    assert_equal "$output" ""
}

@test "a cycle is shown with the includes that make it, however long and however they are spelled" {
    write common/naming/namer.h '#include "common/format/file.h"'
    write common/base/text.c '#  include "../naming/namer.h"'
    run -1 check
    assert_equal "$output" "folders include each other: common/base/text.c includes common/naming/namer.h;\
 common/naming/namer.h includes common/format/file.h; common/format/file.h includes common/base/text.h"
}

@test "a folder and its parent are two folders" {
    write record/options.h
    write record/session/loop.c '#include "record/options.h"'
    run -1 check
    assert_contains "$output" "record/session/loop.c includes record/options.h"
}

@test "no tool includes another, and common includes no tool" {
    write annotate/main.c '#include "report/view.h"'
    write common/render/table.c '#include <record/session/session.h>'
    run -1 check
    assert_equal "$output" "common must not include from record: common/render/table.c includes record/session/session.h
annotate must not include from report: annotate/main.c includes report/view.h"
}

@test "a struct's name is its own, also in a .c file or inside another definition" {
    write report/main.c 'static VECTOR(struct text {' 'int size; }) texts;' \
        'union __attribute__((packed)) session' '{ int id; };'
    run -1 check
    assert_equal "$output" "struct session is defined more than once: record/main.c, report/main.c
struct text is defined more than once: common/base/text.h, report/main.c"
}

@test "a tree without sources does not pass" {
    rm -r common record report
    run -1 check
    assert_contains "$output" "no sources"
}
