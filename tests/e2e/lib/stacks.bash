# Questions about the stacks in krecord.data.

# share_of_stacks REGEX: the percentage of samples whose folded stack matches.
share_of_stacks() {
    local folded
    folded=$(kreport folded) || return
    PATTERN=$1 awk '{ count = $NF; all += count; sub(/ [0-9]+$/, "") }
        $0 ~ ENVIRON["PATTERN"] { matched += count }
        END { print all ? 100 * matched / all : "null" }' <<<"$folded"
}

# assert_stacks REGEX LOW [HIGH]: that share lies between the two.
assert_stacks() {
    assert_between "$(share_of_stacks "$1")" "$2" "${3:-100}" ||
        fail "for $1, among: $(kreport folded | awk '{ print $NF, substr($0, 1, 400) }' | sort -rn | head)"
}

# assert_whole [LOW]: at least that percentage of the stacks reach their root.
assert_whole() {
    assert_stacks '\[truncated\]' 0 "$((100 - ${1:-99}))"
}

# Two programs and two libraries that differ only in a name, and a loader for the libraries.
compile_namesakes() {
    local name
    for name in alpha omega; do
        compile "$name" namesake.c "-DHOT=$name"
        compile "$name.so" namesake.c "-DHOT=$name" -shared -fPIC -Wl,-z,separate-code
    done
    compile loader loader.c -ldl
}
