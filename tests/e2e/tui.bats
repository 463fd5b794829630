#!/usr/bin/env bats
# kreport tui, in tmux.
# shellcheck disable=SC2016 # a $ in a pattern is the screen's
load lib/tmux

open_shop() {
    write_shop krecord.data
    open_terminal "${1:-} kreport tui"
    expect '^\$ kreport hotspots$' ' info'
}

# The screen, once it shows that command, must be what the command prints on a terminal.
assert_command_prints_screen() {
    expect "^\\$ $1"
    local browser=$session command
    wait_until lacks working
    command=$(screen | sed -n 's/^\$ //p')
    screen | sed '1d; /^\$ /,$d' >browsed
    open_terminal "clear; $command --no-pager 2>/dev/null; echo the end"
    expect '^the end'
    diff -B browsed <(screen | sed '/^the end/,$d')
    session=$browser
    rm -f status
}

@test "it offers every view that a recording has, and no other" {
    local file view views others='tui|top|diff|samples|folded|pprof|trace|html|convert'
    views=$(kreport --help | sed -nE '/^Views/,/^$/s/^  ([a-z-]+) .*/\1/p' | grep -vxE "$others")
    for file in "$GOLDEN"/1.0.0/{aarch64-trace,x86_64-simulated}.data "$GOLDEN"/1.1.0/*.data; do
        for view in $views; do
            if may_fail kreport "$view" -i "$file" &>/dev/null; then echo "$view"; fi
        done | sort >expected
        ROWS_WANTED=40 open_terminal "kreport tui -i $file"
        expect '^\$ kreport'
        press v
        expect 'Show which view' 'Enter choose'
        diff expected <(screen | sed -nE 's/^  ([a-z-]+)  .*/\1/p' | sort)
        press Q
        expect_end 0
    done
}

@test "the command on the screen prints what is on the screen" {
    cp "$GOLDEN/1.0.0/x86_64-exact.data" .
    export COLUMNS_WANTED=200 ROWS_WANTED=250
    open_terminal "kreport tui -i x86_64-exact.data --source $ROOT/tests/workloads"
    assert_command_prints_screen 'kreport hotspots'
    press c
    assert_command_prints_screen 'kreport tree .* --callers'
    press s
    assert_command_prints_screen 'kannotate source'
    press q 1
    assert_command_prints_screen 'kreport summary'
    press v / locks Enter Enter
    assert_command_prints_screen 'kreport locks'
    press Enter Enter
    assert_command_prints_screen 'kreport locks --lock'
    press m / lock Enter Enter t Enter
    assert_command_prints_screen 'kreport hotspots .*--weight lock --tid'
}

@test "callers and callees open from a function, and Esc leads back" {
    open_shop
    press c
    expect 'kreport tree copy --callers' '40\.0% +├ parse' '10\.0% +└ sort'
    press Down e
    expect 'kreport tree parse' '70\.0% +30\.0% +parse' '40\.0% +40\.0% +copy'
    press Escape
    expect 'tree copy --callers'
    press Left Enter
    expect '^copy$' 'c  callers'
    press Down Down Down Down Enter
    expect 'kreport tree copy --min'
}

@test "the callers of a function that waits, writes or allocates are weighed by that" {
    local case name view weight
    for case in runs:waits:wait io:io:io heap:heap:alloc; do
        IFS=: read -r name view weight <<<"$case"
        cp "$GOLDEN/1.1.0/x86_64-$name.data" krecord.data
        open_terminal "kreport tui"
        expect '^\$ kreport '
        press v / "  $view  " Enter Enter
        expect "^\\$ kreport $view"
        press c
        expect "^\\$ kreport tree .* --callers.* --weight $weight\$"
        press Q
        expect_end 0
    done
}

@test "a function leads to its source and assembly, and q back to where the cursor was" {
    [[ $(uname -m) == x86_64 ]] || objdump -i | grep -q x86-64 || skip "objdump does not know x86-64"
    cp "$GOLDEN/1.0.0/x86_64-code.data" krecord.data
    ROWS_WANTED=60 open_terminal "kreport tui --source $ROOT/tests/workloads"
    expect '^\$ kreport hotspots'
    press A
    expect 'kannotate asm hot' ' cmp +\$0x[0-9a-f]+,%eax'
    press s
    expect 'kannotate source hot' '100\.00% .* for \('
    press a : 'syntax intel' Enter
    expect 'kannotate listing hot --syntax intel' ' cmp +eax,'
    press q Enter
    expect '^hot$' 'Enter choose'
}

@test "search moves the cursor, also into folds and beyond the first thousand rows" {
    open_shop
    press 3 C
    expect 'main \[\+\]'
    lacks sort
    press / SORT Enter
    expect 'Not found here: SORT'
    press / sort Enter
    expect 'sort \[\+\]' 'serve \[\+\]'
    press E / copy Enter N Up Enter
    expect '^parse$'

    for ((i = 1; i <= 1200; i++)); do echo "main;f$i $((2000 - i))"; done >long.folded
    open_terminal "kreport tui -i long.folded"
    expect 'hotspots -n 1000'
    press / f1150 Enter
    expect 'hotspots -n 0' ' f1150' 'Self .* Function'
}

functions_in_order() {
    [[ $(screen | grep -E '^ *[0-9.]+%' | grep -owE 'main|serve|parse|copy|report|sort' | xargs) == "$1" ]]
}

@test "rows sort by any column, either way" {
    open_shop
    press o / Total Enter Enter
    expect 'hotspots --sort total'
    wait_until functions_in_order 'main parse serve copy sort report'
    press o / Function Enter Enter
    expect 'then sorted by Function'
    wait_until functions_in_order 'copy main parse report serve sort'
    press o / Function Enter Enter
    wait_until functions_in_order 'sort serve report parse main copy'
}

@test "the data in a cache line is not taken for a function" {
    open_terminal "kreport tui -i $GOLDEN/1.1.0/x86_64-data.data"
    expect '^\$ kreport hotspots'
    press v / 'data  ' Enter Enter
    expect '^\$ kreport data'
    press B Down Enter
    expect 'kreport data --by cacheline'
    press Enter
    expect 'only the process'
    lacks 'callers'
}

@test "the measure changes, and goes along to the views that take it" {
    cp "$GOLDEN/1.1.0/x86_64-heap.data" krecord.data
    open_terminal "kreport tui"
    expect '^\$ kreport hotspots'
    press m / 'Memory allocated' Enter Enter
    expect 'hotspots.* --weight alloc' 'B allocated in'
    press Tab
    expect 'kreport tree --weight alloc'
    press 1
    expect 'kreport summary$'
}

@test "it narrows to a thread, a process, a time or a function, and widens again" {
    open_shop
    press t Down Enter
    expect 'hotspots --tid 2$' '66\.7%.* sort'
    lacks parse
    press t p Enter
    expect 'hotspots --pid [0-9]+$'
    press U T 1s..2s Enter
    expect 'hotspots --time 1s\.\.2s$' '100\.0%.* parse'
    press U / sort Enter '*'
    expect 'hotspots --focus .\^sort\$.$' 'leave 30\.0%'
    press U v / timeline Enter Enter / parse Enter T Enter 2
    expect 'hotspots --time 1\.[0-9]+s\.\.1\.[0-9]+s$' '100\.0%.* parse'
}

@test "what cannot be shown is explained, and the screen stays" {
    open_shop
    press T soon Enter
    expect "'soon' is not a range"
    press T 3.7s..3.8s Enter
    expect 'the filters leave no samples'
    press '&' '(' Enter
    expect '--focus'
    press : 'output x' Enter
    expect '--output is neither a filter'
    press j
    expect '^\$ kreport hotspots$' '50\.0%.* copy'
}

@test "the flame graph has boxes as wide as their cost, and zooms" {
    open_shop NO_COLOR=1
    press F
    expect '^▏main_{75}$' '^▏serve_{50}▏report_{17}$' '^▏copy_{27} {24}▏copy_{3}$'
    press Down Down Right
    expect '30\.0% total \(300 ms\), 0\.0% self +report'
    press Enter
    expect '^▏report_{73}$' '^▏copy_{22}$' 'then zoomed'
    press Down c
    expect 'kreport tree sort --callers'
}

@test "? lists the keys" {
    open_shop
    press '?'
    expect 'c e +its callers; its callees'
    press G
    expect '/ n N +search'
    lacks freeze
    press q x
    expect '^\$ kreport hotspots' 'does nothing here'
}

@test "it follows the terminal's size, down to nothing and back" {
    open_shop
    press Down
    own_tmux resize-window -t "$session" -x 120 -y 40
    wait_until eval '[[ $(screen | sed -n 40p) =~ ^\?\ keys.{110,}$ ]]'
    own_tmux resize-window -t "$session" -x 12 -y 3
    expect 'Too small'
    press F Down Escape '?' q
    own_tmux resize-window -t "$session" -x 50 -y 10
    expect '^\$ kreport hotspots$'
    press Enter
    expect '^parse$'
}

@test "it has colour and UTF-8 where it may, and works without" {
    local colour=$'\e\\[([0-9]+;)*[34][0-8]'
    open_shop
    expect █
    screen_with_styles | grep -qE "$colour"
    for limits in 'NO_COLOR=1 LC_ALL=C' 'TERM=vt100 LC_ALL=C'; do
        open_shop "$limits"
        expect '50\.0% +#####'
        screen_with_styles >seen
        press 3
        expect '\+ serve' '` report'
        screen_with_styles >>seen
        press F
        expect '^\|serve_+\|report_+$'
        screen_with_styles >>seen
        run -1 grep -E "$colour" seen
        LC_ALL=C run -1 grep -P '[\x80-\xff]' seen
    done
}

@test "names cannot send control codes" {
    compose $'in\e[41m.data' '{samples: [{stack: "main;a\u001b]2:owned\u0007b\u001b[2J\u009bz"}]}'
    open_terminal 'read -r; kreport tui -i in*.data'
    own_tmux pipe-pane -t "$session" "cat >'$PWD/sent'"
    press Enter
    expect 'a\\x1b\]2:owned' 'in\\x1b\[41m'
    press Enter c = q F Down Down '*' / nowhere Enter a Q
    expect_end 0
    wait_until grep -qa nowhere sent
    LC_ALL=C run -1 grep -aP '\x1b\]2|b\x1b\[2J|\x1b\[41m|\xc2\x9b' sent
}

@test "the terminal is left as it was found, however it ends" {
    for ending in q C-c TERM HUP; do
        open_shop
        if [[ $ending == [A-Z][A-Z]* ]]; then kill "-$ending" "$(kreport_pid)"; else press "$ending"; fi
        expect_end 0
        assert_equal "$(screen | xargs)" "before the program"
    done
}

@test "a recording may come on standard input, and what cannot be read is said on a plain screen" {
    write_shop shop.data
    open_terminal 'cat shop.data | kreport tui -i -'
    expect '50\.0%.* copy'
    press Down c
    expect 'tree parse --callers'
    press q
    expect_end 0
    open_terminal 'kreport tui'
    expect_end 1
    expect krecord.data
    open_terminal 'TERM=dumb kreport tui -i shop.data'
    expect_end 1
    expect "cannot draw on a terminal of the type 'dumb'"
}
