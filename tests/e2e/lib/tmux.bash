# Drives a program on the terminal of a tmux of the test's own.
# shellcheck disable=SC2154 # ROOT and KPROF_BUILD are set in common.bash
load lib/common
load lib/compose

GOLDEN=$ROOT/tests/golden
export GOLDEN LC_ALL=C.UTF-8
unset NO_COLOR TMUX

own_tmux() {
    tmux -u -f /dev/null -S "$BATS_TEST_TMPDIR/.tmux" "$@" 3>&-
}

teardown() {
    own_tmux kill-server 2>/dev/null || true
    finish_test
}

need_curses() {
    grep -q ncurses "$KPROF_BUILD/features" || skip "built without ncursesw"
}

# open_terminal LINE: runs the shell line, at COLUMNS_WANTED by ROWS_WANTED or else 80 by 24.
open_terminal() {
    need_curses
    rm -f status
    session=s$((++session_count))
    printf '%s\n' 'trap : INT; echo "before the program"; stty -g >modes_before' "$1" \
        'echo $? >ending; stty -g >modes_after; mv ending status; exec sleep 600' >"$session.sh"
    own_tmux new-session -d -s "$session" -x "${COLUMNS_WANTED:-80}" -y "${ROWS_WANTED:-24}" \
        "exec bash $session.sh"
}

# press KEY...: as tmux names them. Any other word is typed.
press() {
    own_tmux send-keys -t "$session" -- "$@"
}

screen() {
    own_tmux capture-pane -t "$session" -p
}

screen_with_styles() {
    own_tmux capture-pane -t "$session" -p -e
}

pane_fact() {
    own_tmux display-message -t "$session" -p "#{$1}"
}

# shows REGEX, lacks REGEX
shows() {
    grep -qE -- "$1" <<<"$(screen)"
}

lacks() {
    ! shows "$1"
}

shows_or_has_ended() {
    shows "$1" || [[ -e status ]]
}

# expect REGEX...: waits for each in turn.
expect() {
    local pattern
    for pattern in "$@"; do
        shows "$pattern" || { wait_until shows_or_has_ended "$pattern" && wait_briefly "$pattern"; } ||
            fail "the screen lacks '$pattern':"$'\n'"$(screen)" || return
    done
}

# What a program printed as it ended may still be on its way, and a live screen may be half drawn.
wait_briefly() {
    local tries
    for ((tries = 0; tries < 100; tries++)); do
        ! shows "$1" || return 0
        sleep 0.05
    done
    return 1
}

# expect_end STATUS: and the terminal is as it was found.
expect_end() {
    wait_until test -e status || fail "$(screen)" || return
    [[ $(<status) == "$1" ]] || fail "status $(<status):"$'\n'"$(screen)" || return
    assert_equal "$(<modes_after)" "$(<modes_before)"
    wait_until is_restored
}

is_restored() {
    [[ $(pane_fact alternate_on)$(pane_fact cursor_flag)$(pane_fact keypad_cursor_flag) == 010 ]]
}

# child_named NAME PARENT
child_named() {
    local child
    for child in $(<"/proc/$2/task/$2/children"); do
        [[ $(<"/proc/$child/comm") != "$1" ]] || echo "$child"
    done
}

kreport_pid() {
    child_named kreport "$(pane_fact pane_pid)"
}

# write_shop FILE: synthetic. Thread 1 parses for the first 2 s, and thread 2 sorts for the next.
write_shop() {
    compose "$1" '{"start": 1900000000, "seconds": 4, "samples": [
        {"stack": "main;serve;parse;copy", "at": 0.5, "period": 400000000, "tid": 1},
        {"stack": "main;serve;parse", "at": 1.5, "period": 300000000, "tid": 1},
        {"stack": "main;report;sort;copy", "at": 2.5, "period": 100000000, "tid": 2},
        {"stack": "main;report;sort", "at": 3.5, "period": 200000000, "tid": 2}]}'
}
