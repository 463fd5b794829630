# Makes a failed tool fail its test, wherever the shell would drop its status: in "$(...)", in a
# pipeline, behind `!`, or before a skip. Each tool's name is a function that notes failures, and
# teardown reads the notes. A test that expects a failure says so, with `run -STATUS` or may_fail.
#
# A tool that is called by its path is watched only behind a launcher, such as env. Start one in the
# background with `background`: after a plain `&`, $! would be a shell.

WATCHED_TOOLS=(krecord krecord-simulated kreport kannotate "$ROOT"/tests/tools/*)
WATCHED_TOOLS=("${WATCHED_TOOLS[@]##*/}")
WATCHED_TOOLS=("${WATCHED_TOOLS[@]%.c}")
WATCHED_LAUNCHERS=(bash env nice prlimit script setpriv sh taskset timeout unshare)
printf -v WATCHED_PATTERN '%s|' "${WATCHED_TOOLS[@]}"
WATCHED_PATTERN="[ /'\"(](${WATCHED_PATTERN%|})[ '\";)]"
# Beside the directory, whose contents some tests list.
FAILURE_NOTES=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}.failures

# may_fail COMMAND...: the tools in it may end with any status, short of a crash.
may_fail() {
    local failure_allowed=1
    "$@"
}

# is_crash STATUS: SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE or SIGSEGV.
is_crash() {
    (($1 >= 132 && $1 <= 136 || $1 == 139))
}

# is_excused STATUS. `run` keeps the status that it was given in expected_rc, and -1 for `run !`.
is_excused() {
    (($1 == ${expected_rc:-0})) ||
        { ((${failure_allowed:-0} || ${expected_rc:-0} == -1)) && ! is_crash "$1"; }
}

# note_failure STATUS COMMAND...
note_failure() {
    echo "status $1 from: ${*:2}" >>"$FAILURE_NOTES"
}

# names_tool WORD...
names_tool() {
    [[ " $* " =~ $WATCHED_PATTERN ]]
}

# judge STATUS COMMAND...: returns that status. jq's 1 is the answer "false".
judge() {
    local reader_left=141
    (($1 != reader_left)) || return "$1"
    case $2 in
    jq | gojq) (($1 == 1)) ;;
    *) (! names_tool "${@:2}") || is_excused "$1" ;; # the subshell spares the test's BASH_REMATCH
    esac || note_failure "$@"
    return "$1"
}

is_watched() {
    [[ " ${WATCHED_TOOLS[*]} ${WATCHED_LAUNCHERS[*]} " == *" $1 "* ]]
}

for watched in "${WATCHED_TOOLS[@]}" "${WATCHED_LAUNCHERS[@]}" jq gojq; do
    eval "$watched() { command $watched \"\$@\" || judge \$? $watched \"\$@\"; }"
done
unset watched

# In this test, or in its file's setup_file.
assert_no_tool_failed() {
    [[ ! -e $FAILURE_NOTES && ! -e $BATS_FILE_TMPDIR.failures ]] ||
        fail "a tool failed, and the test expected that neither with run -STATUS nor with may_fail:
$(cat "$BATS_FILE_TMPDIR.failures" "$FAILURE_NOTES" 2>/dev/null | head)"
}
