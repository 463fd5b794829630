#!/usr/bin/env bats
# kreport top, in tmux: on streams that are written by hand, and on a program that runs.
# shellcheck disable=SC2016,SC2154
load lib/tmux

setup_file() {
    compile "$BATS_FILE_TMPDIR/busy" busy_server.c
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/busy" .
}

# segment NUMBER FUNCTION: synthetic; the five seconds of that number.
segment() {
    compose segment.data '{"start": '$((1900000000 + 5 * $1))', "seconds": 5, "samples": [
        {"stack": "main;'"$2"'", "at": 2.5, "period": 1000000000, "tid": 1}]}'
    cat segment.data
}

# follow_fifo [OPTION...]: what is written to descriptor 5 is the stream.
follow_fifo() {
    mkfifo stream
    open_terminal "kreport top -i - $* <stream"
    exec 5>stream
}

# spools FORMAT: what stat says of the unnamed files that kreport holds.
spools() {
    find "/proc/$(kreport_pid)/fd" -lname '*(deleted)' -exec stat -Lc "$1" {} + | sort -nu
}

# The frozen picture's is then no longer the one that is written to.
has_two_spools() {
    (($(spools %i | wc -l) >= 2))
}

is_gone() {
    [[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"
}

@test "it shows the last seconds of a stream, and drops what is older" {
    follow_fifo --window 10s
    segment 0 first >&5
    expect '100\.0%.* first' 'LIVE 10s'
    segment 1 second >&5
    expect '50\.0%.* first' '50\.0%.* second'
    for number in 2 3 4 5 6 7; do segment "$number" third; done >&5
    expect '100\.0%.* third' '^2\.00 s of CPU time'
    exec 5>&-
    expect 'ENDED' '100\.0%.* third'
    assert_between "$(spools %s | tail -1)" 1 $((4 * $(wc -c <segment.data) - 1))
    press q
    expect_end 0
}

@test "f freezes the picture, and S saves that very one" {
    follow_fifo
    segment 0 first >&5
    expect '100\.0%.* first'
    press f
    expect FROZEN
    for number in 1 2 3; do segment "$number" later; done >&5
    exec 5>&-
    wait_until has_two_spools
    press 3
    expect 'kreport tree' ' first'
    press S
    expect 'Saved\. This prints the same: kreport tree'
    assert_equal "$(kreport folded -i top-*.data)" "main;first 1"
    assert_equal "$(stat -c %a top-*.data)" 600
    press f
    expect ' later' ENDED
    press q
    expect_end 0
    expect 'saved top-'
}

@test "the cursor stays on its function while the rows move" {
    follow_fifo --window 60s
    { segment 0 one; segment 1 one; segment 2 two; } >&5
    expect '33\.3%.* two'
    press Down
    expect ' 5/[0-9]+$'
    { segment 3 two; segment 4 two; segment 5 two; } >&5
    expect '66\.7%.* two'
    press Enter
    expect '^two$'
}

@test "it keeps its keys from a writer that reads the terminal too, as ssh does" {
    segment 0 first >part
    cat >greedy.py <<'END'
import os, select, sys
sys.stdout.buffer.write(open("part", "rb").read())
sys.stdout.flush()
while 0 in select.select([0, 1], [], [])[0]:
    open("stolen", "ab").write(os.read(0, 100))
END
    open_terminal 'python3 greedy.py | kreport top -i -'
    expect ' first' ' info'
    for view in tree flamegraph timeline; do
        press Tab
        expect "kreport $view"
    done
    press BTab Down Down
    expect 'self +first'
    press q
    expect_end 0
    [[ ! -e stolen ]]
}

@test "what is no recording is refused, on a terminal that is as it was" {
    open_terminal 'yes | kreport top -i -'
    expect_end 1
    expect 'standard input is not a recording'
    open_terminal ': | kreport top -i -'
    expect_end 1
    expect 'standard input is empty'
    open_terminal 'kreport top ./missing'
    expect_end 1
    expect 'krecord: .*missing' 'krecord failed'
}

@test "it runs a command, shows its CPU time, locks and heap as they are now, and ends it" {
    need_sampling
    ROWS_WANTED=30 open_terminal 'kreport top --window 1s --locks=exact --heap=exact ./busy -i --help'
    expect '%.* look_up' LIVE
    press v / locks Enter Enter
    expect '^table_lock +mutex'
    press v / heap Enter Enter
    expect 'B .* remember'
    press '!'
    expect 'serving as \\x1b\[2J[0-9]+'
    local command
    command=$(screen | sed -n 's/.*serving as .*J//p')
    assert_equal "$(tr '\0' ' ' <"/proc/$command/cmdline")" "./busy -i --help "
    touch change
    press 2
    expect '%.* compact'
    wait_until lacks look_up
    press S
    expect Saved
    press q
    expect_end 0
    wait_until is_gone "$command"
    assert_equal "$(query .recording.complete -i top-*.data)" true
    assert_between "$(of_function compact self_samples -i top-*.data)" 1 1e9
}

# What a profiler could change of a process.
process_state() {
    grep -E '^(Threads|TracerPid|Sig(Pnd|Blk|Ign|Cgt)|ShdPnd|Cpus_allowed):' "/proc/$1/status"
    grep -o '/.*' "/proc/$1/maps"
    cut -d' ' -f19,40,41 "/proc/$1/stat"
}

@test "quitting, or being killed, leaves an attached process as it was, and no krecord" {
    need_sampling
    background ./busy >served
    wait_until test -s served
    local target=$pid before recorder
    before=$(process_state "$target")
    for ending in q C-c KILL; do
        open_terminal "kreport top -p $target"
        expect '%.* look_up'
        recorder=$(child_named krecord "$(kreport_pid)")
        if [[ $ending == KILL ]]; then
            kill -KILL "$(kreport_pid)"
        else
            press "$ending"
            expect_end 0
        fi
        wait_until is_gone "${recorder:?}"
        assert_equal "$(process_state "$target")" "$before"
        grep -q '^State:.[RS]' "/proc/$target/status"
    done
}

@test "a warning names the stream, not the copy of it" {
    { segment 0 first; segment 1 second | head -c 20; } >cut.data
    open_terminal "cat cut.data | kreport top -i -"
    expect ENDED warning
    press '!'
    expect 'standard input is'
    press Q
    expect_end 0
}

@test "it shows how a command has ended" {
    need_sampling
    open_terminal "kreport top sh -c './busy >served & until test -e stop; do sleep 0.1; done; kill \$!; exit 7'"
    expect '%.* look_up' LIVE
    touch stop
    expect 'ENDED 5s, exit status 7'
    press q
    expect_end 0
}

@test "it follows a plain krecord through a pipe, to its end" {
    need_sampling
    background ./busy >served
    open_terminal "krecord -o - -p $pid | kreport top -i -"
    expect '%.* look_up' LIVE
    kill "$pid"
    expect ENDED '%.* look_up'
    press q
    expect_end 0
}

@test "krecord --rotate writes whole segments to standard output, with every sample" {
    need_sampling
    krecord -o - --rotate 200ms -d 1s ./busy 2>said | cat >stream.data
    assert_equal "$(query .recording.complete -i stream.data)" true
    assert_between "$(query '.inputs | length' info -i stream.data)" 2 6
    assert_equal "$(query .recording.samples -i stream.data)" \
        "$(sed -nE 's/.*: ([0-9,]+) samples of.* to standard output$/\1/p' said | tr -d ,)"
}
