#!/usr/bin/env bats
# How kannotate finds functions and source files.

load lib/common
load lib/annotate

setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    compile names annotate_names.cc
    krecord -o names.data -- ./names
    export NAMES=$PWD/names.data
}

# record_copy PATH [KRECORD_OPTION...]: builds and records split.c from standard input, as PATH.
record_copy() {
    mkdir -p "$(dirname "$1")"
    cat >"$1"
    gcc -O2 -g -I"$ROOT" -o program "$PWD/$1"
    krecord "${@:2}" -- ./program 80
}

hot_text() {
    annotated '.rows | max_by(.self_samples) | "\(.line) \(.text)"' source hot "$@"
}

source_warnings() {
    annotated '[.warnings[].code | select(startswith("source"))] | unique | join(" ")' source hot "$@"
}

SPLIT=$ROOT/tests/workloads/split.c
HOT_LINE=$(line_of 'hot line' split.c)
HOT_TEXT="$HOT_LINE     BURN_MS(milliseconds); /* hot line */"

@test "a function is found by whole name, symbol, bare name or part" {
    assert_equal "$(annotated .function 'overloaded(int)' -i "$NAMES")" 'overloaded(int)'
    assert_equal "$(annotated .function _Z10overloadedd -i "$NAMES")" 'overloaded(double)'
    for name in geometry::Table::lookup Table::lookup Table::look; do
        assert_contains "$(annotated .function "$name" -i "$NAMES")" 'geometry::Table<int, void (int, char)>::lookup('
    done
    assert_contains "$(annotated .function '_x(unsigned long long)' -i "$NAMES")" 'operator""'
}

@test "a misspelt function or view gets the nearest" {
    run -1 kannotate source enormus -i "$NAMES"
    assert_contains "$output" "'enormous'"
    run -2 kannotate calgraph -i "$NAMES"
    assert_contains "$output" "'callgraph'"
}

@test "overloads are listed, each with a way to pick it" {
    run -1 kannotate source overloaded -i "$NAMES"
    assert_contains "${lines[0]}" "'overloaded(double)'"
    assert_contains "${lines[1]}" "'overloaded(int)'"
    assert_contains "${lines[2]}" ambiguous
    assert_equal "$(annotated '.rows | max_by(.self_samples) | .line' source 'overloaded#2' -i "$NAMES")" "$(line_of 'int overload' annotate_names.cc)"
}

@test "static functions of one name are separate listings and nodes" {
    for name in first second; do
        printf '#include "tests/workloads/burn.h"\nstatic NOINLINE void work(void) { BURN_MS(40); }\nvoid %s(void) { work(); }\n' "$name" >"$name.c"
    done
    echo 'void first(void), second(void); int main(void) { first(); second(); }' >main.c
    gcc -O2 -g -I"$ROOT" -o program ./*.c
    krecord -- ./program
    run -1 kannotate work
    assert_contains "$output" work@first.c
    assert_contains "$output" work@second.c
    assert_contains "$(annotated .file work@second.c)" /second.c
    assert_equal "$(annotated '[.rows[] | select(.function == "work")] | length' callgraph)" 2
    assert_contains "$(kannotate callgraph)" 'first.c<br/>'
}

@test "a 16 KiB name is whole in data and tooltips, and short on screen" {
    local name
    name=$(annotated .function enormous -i "$NAMES")
    assert_between "${#name}" 16384 1e6
    assert_between "$(kannotate enormous -i "$NAMES" | wc -L)" 20 300
    kannotate cfg enormous -i "$NAMES" -o blocks.svg
    kannotate callgraph -i "$NAMES" -o calls.svg
    svg_tooltips calls.svg >tooltips
    NAME=$name jq -e 'any(.[]; startswith(env.NAME + "\n"))' tooltips
    jq -e 'any(.[]; contains("{lambda(int)#1}")) and any(.[]; contains("operator\"\""))' tooltips
}

@test "CRLF, a BOM, tabs, GBK, Latin-1, no last newline and odd paths keep their line numbers" {
    { printf '\xef\xbb\xbf'; sed 's/$/\r/' "$SPLIT"; } | record_copy '源 代码/a b.c'
    assert_equal "$(hot_text)" "$HOT_TEXT"
    assert_equal "$(source_warnings)" ""
    sed 's/^    /\t/; s/hot line/\xd6\xd0\xce\xc4/' "$SPLIT" | head -c -1 | record_copy gbk.c
    assert_equal "$(hot_text)" "$HOT_LINE "$'\t'"BURN_MS(milliseconds); /* 中文 */"
    assert_equal "$(annotated '.rows[-1].text' source main)" "}"
    sed 's/hot line/caf\xe9 \x1b[31m/' "$SPLIT" | record_copy latin.c
    assert_contains "$(kannotate source hot)" 'café \x1b[31m'
}

@test "a tree that has moved is found by directory, file or prefix map, also as UTF-16" {
    record_copy old/src/split.c <"$SPLIT"
    mv old new
    assert_equal "$(hot_text) $(source_warnings)" "$HOT_LINE null source-missing"
    assert_contains "$(kannotate source hot 2>&1)" "--source DIR"
    assert_equal "$(hot_text --source new)" "$HOT_TEXT"
    assert_equal "$(hot_text --source-map "$PWD/old=new")" "$HOT_TEXT"
    iconv -t UTF-16 "$SPLIT" >renamed.c
    assert_equal "$(hot_text --source renamed.c)$(source_warnings --source renamed.c)" "$HOT_TEXT"
    run -2 kannotate source hot --source-map new
}

@test "an edited file gives a warning and no text, unless --source names it" {
    record_copy src/split.c <"$SPLIT"
    echo '/* edited */' >>src/split.c
    assert_equal "$(hot_text) $(source_warnings)" "$HOT_LINE null source-changed"
    assert_equal "$(hot_text --source src)" "$HOT_LINE null"
    assert_lacks "$(kannotate hot)" BURN_MS
    assert_equal "$(hot_text --source src/split.c) $(source_warnings --source src/split.c)" "$HOT_TEXT source-changed"
}

@test "embedded source needs no file" {
    record_copy split.c --embed all <"$SPLIT"
    rm split.c program
    assert_equal "$(hot_text)$(source_warnings)" "$HOT_TEXT"
}

@test "without a hash the text is unverified, and a FIFO or device is never read" {
    cp "$SPLIT" split.c
    gcc -O2 -g -I"$ROOT" -o program "$PWD/split.c"
    rm split.c
    krecord -- ./program 80
    mkfifo split.c
    run -0 timeout 20 kannotate source hot
    assert_contains "$output" "cannot find"
    ln -sf /dev/zero split.c
    assert_equal "$(source_warnings)" source-missing
    rm split.c
    cp "$SPLIT" split.c
    assert_equal "$(hot_text) $(source_warnings)" "$HOT_TEXT source-unverified"
    assert_contains "$(kannotate source hot)" "(unverified)"
}

@test "a recording in a function's place is not taken for one" {
    cp "$ROOT/tests/golden/1.0.0/x86_64-code.data" x.data
    for command in 'kannotate x.data' 'kannotate source x.data' 'kreport tree x.data'; do
        # shellcheck disable=SC2086
        run -2 $command
        assert_contains "$output" "write -i x.data"
    done
}

@test "a path with .. is one file, whether its code comes from the recording or the binary" {
    mkdir out
    cp "$ROOT/tests/workloads/split.c" .
    (cd out && gcc -O2 -g -D_GNU_SOURCE -I"$ROOT" -o ../program ../split.c)
    krecord --embed lines -- ./program 150
    assert_equal "$(annotated '[.rows[].file | select(endswith("/split.c"))] | unique[]' hot)" "$PWD/split.c"
    echo '/* edited */' >>split.c
    run -0 kannotate hot
    assert_lacks "$output" "/* hot line */"
}
