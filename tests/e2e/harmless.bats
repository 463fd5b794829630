# What a target does to its surroundings neither harms krecord nor goes unmentioned, and the other way round.
# shellcheck disable=SC2016,SC2154
load lib/record

@test "signals that the target sends to its own group neither end nor pause the recording" {
    run -7 setsid -w krecord -q -- bash -c 'for name in USR1 USR2 ALRM PROF IO RTMIN+3 HUP INT TERM; do
        trap : $name; kill -$name 0; done; sleep 0.1; ./split 100; exit 7'
    assert_equal "$output" ''
    assert_equal "$(info ended)" target-exited
    assert_between "$(of_function hot self_samples)" 30 120
}

@test "a signal to the whole group from outside finishes the file" {
    background setsid krecord -q -- sh -c 'trap "" TERM; echo $$ >command; exec sleep 60'
    wait_until test -s command
    end_with_test "$(cat command)"
    kill -TERM -- -"$pid"
    assert_exits "$pid" 0
    assert_equal "$(info ended)" signal
}

@test "an interactive target that handles Ctrl-C keeps its terminal, however often that is typed" {
    cat >interactive <<'END'
trap 'echo >>interrupts' INT
: >interrupts
until read -r answer && [ "$answer" ]; do :; done
exit "$answer"
END
    has_had() { [[ -e interrupts && $(wc -l <interrupts) == "$1" ]]; }
    type_keys() {
        for count in 0 1 2; do
            wait_until has_had $count
            printf '\003'
        done
        wait_until has_had 3
        sleep 0.2
        echo 9
    }
    local status=0
    type_keys | SHELL=/bin/sh may_fail timeout 60 script -qefc \
        'exec env --default-signal=INT krecord sh interactive' screen >/dev/null || status=$?
    assert_equal $status 9
    assert_lacks "$(cat screen)" 'still running'
}

@test "a terminal that hangs up reaches the command, also where krecord leads the session" {
    cat >patient <<'END'
trap ': >hung-up; exit' HUP
: >ready
for second in $(seq 300); do sleep 0.1; done
END
    SHELL=/bin/sh background script -qefc 'exec env --default-signal=HUP krecord sh patient' screen >/dev/null
    wait_until test -e ready
    stop_background
    wait_until test -e hung-up
}

@test "a child that is setuid or unreadable is named, however short its life" {
    need_root
    enter_user_directory
    install -m 4755 /bin/true raised
    install -m 711 /bin/true secret
    for program in raised secret; do
        run -0 as_user krecord -q -- sh -c "./$program; :"
        assert_contains "$output" "$program is setuid, has file capabilities or is unreadable"
    done
    assert_equal "$(info 'warnings[].code' | grep privileged)" target-privileged
    run -0 as_user krecord -q -- sh -c '/bin/true; :'
    assert_lacks "$output" setuid
}

@test "an output that is deleted or renamed during the run is saved, and said to be" {
    run -0 krecord -- sh -c 'rm krecord.data; ./split 30'
    assert_contains "$output" "krecord.data was deleted during the recording, which is now in $PWD/krecord.data"
    assert_equal "$(info recording.complete) $(stat -c %a krecord.data)" 'true 600'
    run -0 krecord -- sh -c 'rm krecord.data; echo other >krecord.data'
    assert_equal "$(cat krecord.data) $(info recording.complete -i krecord.data.[0-9]*)" 'other true'
    run -0 krecord -q -- mv krecord.data moved
    assert_contains "$output" "was renamed during the recording, which is now in $PWD/moved"
}

@test "an output that is emptied, or goes with its directory, is said to be lost" {
    mkdir place
    run -125 krecord -o place/data -- rm -r place
    assert_contains "$output" 'the recording is lost: place/data was deleted'
    assert_lacks "$output" wrote
    run -125 krecord -- sh -c ': >krecord.data'
    assert_contains "$output" 'was overwritten or cut short during the recording, which is lost'
}

@test "a reader that meets the limit on file size says so" {
    krecord -q -- ./split 30
    for command in 'kreport html' 'kreport flamegraph' 'kreport convert' 'kannotate asm hot'; do
        # shellcheck disable=SC2086
        run -1 prlimit --fsize=200 $command -o result
        assert_contains "$output" 'File too large'
        rm -f result
    done
}
