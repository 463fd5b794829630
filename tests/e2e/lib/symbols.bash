# Helpers for the tests of names and lines, most of which run tests/workloads/symbols.c.
load "$(dirname "${BASH_SOURCE[0]}")/common"

PATH=$ROOT/tests/tools:$PATH
SYMBOLS_SOURCE=$ROOT/tests/workloads/symbols.c

# record [OPTION...] COMMAND...: of user code only, which spares reading the kernel's symbols.
record() {
    need_sampling
    krecord --scope user "$@" 2>record.log || fail "krecord failed: $(cat record.log)"
}

line_marked() {
    grep -n "/\* $1 \*/" "$SYMBOLS_SOURCE" | cut -d: -f1
}

build_id() {
    readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p'
}

# split_debug PROGRAM: moves its symbols and DWARF to PROGRAM.debug, and links to that.
split_debug() {
    objcopy --only-keep-debug "$1" "$1.debug"
    objcopy --strip-all --add-gnu-debuglink="$1.debug" "$1"
}

# file_by_build_id FILE TREE: moves a debug file into a build-id tree.
file_by_build_id() {
    local id
    id=$(build_id "$1")
    mkdir -p "$2/${id:0:2}"
    mv "$1" "$2/${id:0:2}/${id:2}.debug"
}

# These take kreport's arguments last.
hottest() {
    query '.rows[0].function' hotspots "$@"
}

of_module() {
    MODULE=$1 query ".rows[] | select(.module == env.MODULE) | $2" info "${@:3}"
}

assert_names_and_lines() {
    local folded
    assert_equal "$(query '.rows[0] | "\(.function) \(.file):\(.line)"' hotspots --by line "$@")" \
        "hot $SYMBOLS_SOURCE:$(line_marked 'line of hot')"
    folded=$(kreport folded "$@")
    assert_contains "$folded" ";main;run;hot "
    assert_contains "$folded" ";main;run;outer;inner "
}

need_mount_namespaces() {
    need_root
    unshare --mount true 2>/dev/null || skip "cannot create a mount namespace"
}

# assert_stubs_named PROGRAM OBJDUMP: of a build of stub_calls.c.
assert_stubs_named() {
    local ours
    ours=$(symbolize "$1" 1000 | awk '/@plt/ { print $1, $2 }')
    assert_contains "$ours" " labs@plt"
    assert_equal "$ours" "$("$2" -d "$1" | sed -nE 's/^0*([0-9a-f]+) <([a-z_0-9]+@plt)>:/0x\1 \2/p')"
}
