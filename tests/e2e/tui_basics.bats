#!/usr/bin/env bats
# What kreport tui and top refuse, and that no run of keys breaks them. The rest is in tui.bats.
load lib/tmux

@test "without a terminal they say so, and run nothing" {
    need_curses
    run -2 kreport tui -i "$GOLDEN/1.0.0/x86_64-samples.data"
    assert_contains "$output" "needs a terminal"
    run -2 kreport top touch ran
    assert_contains "$output" "needs a terminal"
    [[ ! -e ran ]]
}

@test "a command line that makes no sense is explained" {
    run -2 kreport top
    assert_contains "$output" "nothing to watch"
    run -2 kreport top -i - --locks
    assert_contains "$output" "Give '--locks' to the one that writes"
    run -2 kreport top --window 1ms true
    assert_contains "$output" "from 500ms"
    run -2 kreport top --time 1s..2s true
    assert_contains "$output" --window
    run -2 kreport tui -o out
    assert_contains "$output" "-o is for the views that print"
    run -2 kreport hotspots -p 1
    assert_contains "$output" "hotspots does not take -p"
}

@test "keys at random leave it running, and it ends cleanly" {
    local keys=(Down Down Down j k Up Space b g G Enter Enter Left Right Escape Tab BTab 2 3 4 5 v c e
        s F t p d U m o B + E C I H n N ')' '(' '=' '!' '?' '*' T L '&' : / f S) pressed=() i
    RANDOM=7
    for ((i = 0; i < 250; i++)); do
        pressed+=("${keys[RANDOM % ${#keys[@]}]}")
    done
    for view in tui top; do
        open_terminal "kreport $view -i $GOLDEN/1.0.0/aarch64-trace.data"
        expect '^\$ kreport hotspots'
        press "${pressed[@]}" C-u Enter Q
        expect_end 0
    done
}
