#!/usr/bin/env bats
# What scripts rely on: options, views, fields and exit codes; and that the manual pages have them.
# shellcheck disable=SC2154 # bats sets $stderr
load lib/common

FIELDS=$ROOT/tests/e2e/lib/fields.txt
GOLDEN=$ROOT/tests/golden/1.0.0
SAMPLES=$GOLDEN/x86_64-samples.data

# help_options TOOL: "-x, --name" or "--name", one a line.
help_options() {
    {
        printf '%s\n' '-h, --help' --version
        "$1" --help | sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\1\2/p' | sed 's/^ *//'
    } | sort -u
}

help_views() {
    "$1" --help | sed -nE '/^Views/,/^$/s/^  ([a-z-]+) .*/\1/p' | sort
}

# page_entries TOOL SECTION: the headings of the section's entries, without their markup.
page_entries() {
    sed -n "/^\.SH $2/,/^\.SH/{/^\.TP/{n;p}}" "$ROOT/docs/man/$1.1" |
        sed -E 's/^\.[BIR]+ //; s/ ", " /, /; s/\\-/-/g'
}

# check_fields PATTERN: of the listed commands that match.
check_fields() {
    local line place names name command='' json_paths header missing=()
    cd "$GOLDEN" || return
    while IFS= read -r line; do
        if [[ $line == k* ]]; then
            command=''
            [[ $line =~ $1 ]] || continue
            command=$line
            json_paths=" $($command --format json 2>/dev/null | jq -rs '
                if .[0].rows then .[0] else {rows: .} end
                | [paths | map(strings) | join(".")] | unique | join(" ")') "
            header=",$($command --format csv 2>/dev/null | sed -n '1s/\r$//;1p'),"
        elif [[ $command && $line == ' '* ]]; then
            read -r place names <<<"${line/:/.}"
            for name in $names; do
                [[ $json_paths == *" ${place#..}$name "* ]] || missing+=("$command: $place$name")
                [[ $place != rows. || $header == *",$name,"* ]] || missing+=("$command: CSV $name")
            done
        fi
    done <"$FIELDS"
    [[ $json_paths ]] || fail "no command matches $1" || return
    ((${#missing[@]} == 0)) || fail "$(printf 'gone from %s\n' "${missing[@]}")"
}

@test "each tool's help and manual page have the same options" {
    for tool in krecord kreport kannotate; do
        diff <(help_options "$tool") \
            <(page_entries "$tool" OPTIONS | grep -oE '^(-., )?--[a-z0-9-]+' | sort -u)
    done
}

@test "they have the same views" {
    for tool in kreport kannotate; do
        assert_between "$(help_views "$tool" | wc -l)" 6 99
        diff <(help_views "$tool") <(page_entries "$tool" VIEWS | cut -d' ' -f1 | sort)
    done
}

@test "they have the same choices for each option" {
    for tool in krecord kreport kannotate; do
        "$tool" --help | grep -v '^ *--by ' | grep -E '^  (-.,|   ) --' | grep -oE '[a-z]+(\|[a-z]+)+' >offered
        while read -r choices; do
            assert_contains "$(page_entries "$tool" OPTIONS)" "$choices"
        done <offered
    done
}

@test "each help begins with commands, whose options it lists" {
    local tool option
    for tool in krecord kreport kannotate; do
        "$tool" --help | sed -n 1,22p | sed -n '/^Most often/,/^$/p' >first
        assert_between "$(grep -c "^  $tool" first)" 5 12
        while read -r option; do
            assert_contains "$(help_options "$tool" | tr ',\n' '  ')" "$option "
        done < <(grep -oE ' --?[a-z-]+' first)
    done
}

@test "a view takes the measures that its help lists, and no other" {
    local form tool view measure keys
    for form in 'kreport '{summary,hotspots,heap,io} 'kannotate '{source,callgraph}; do
        read -r tool view <<<"$form"
        keys=$("$tool" "$view" --help | awk '$1 == "--weight" && NF == 2 { print "|" $2 "|" }')
        for measure in alloc:heap wait:runs io:io; do
            run may_fail "$tool" "$view" --weight "${measure%:*}" -i "$GOLDEN/../1.1.0/x86_64-${measure#*:}.data"
            assert_equal "$form $measure $((status != 2))" "$form $measure $(grep -cF "|${measure%:*}|" <<<"$keys")"
        done
    done
}

@test "no released option is gone" {
    local readers='input output format rows by weight event no-pager pid tid comm cpu module time
        focus ignore no-inline symbols source syntax objdump source-map'
    local -A released=(
        [krecord]='pid name cgroup all-cpus cpu duration delay start-at paused event frequency
            interval scope call-graph stacks output max-size embed code-budget kernel-code symbols
            source check quiet topdown branches locks lock-functions lock-holds no-system region-fd'
        [kreport]="$readers sort callers min-pct depth lock interval fail-above noise inverted
            baseline title listings"
        [kannotate]="$readers all fold nodes timeout node-threshold edge-threshold group-modules"
    )
    for tool in "${!released[@]}"; do
        offered=$(help_options "$tool" | tr '\n' ' ')
        for option in ${released[$tool]}; do
            assert_contains "$offered" "--$option "
        done
    done
}

@test "every view and key that gives data has its fields listed" {
    for tool in kreport kannotate; do
        "$tool" --help | awk '/^Views/, /^$/ {
            if (/^  [a-z]/) print view = $1
            if ($1 == "--by") for (n = split($2, keys, "|"); n; n--) print view, "--by", keys[n]
        }' | grep -vxE 'tui|top|flamegraph|pprof|trace|html|convert' >forms
        while read -r form; do
            grep -q "^$tool $form " "$FIELDS" || fail "$FIELDS lacks $tool $form"
        done <forms
    done
}

@test "kreport has all its released fields, in JSON and CSV" {
    check_fields '^kreport'
}

@test "so has kannotate without disassembly" {
    check_fields '^kannotate (source|callgraph|waitgraph)'
}

@test "and with it" {
    objdump --help | grep -q 'architectures:.*x86-64' || command -v x86_64-linux-gnu-objdump ||
        skip "needs an objdump for x86_64"
    check_fields '^kannotate (listing|asm|blocks|cfg)'
}

@test "the check of fields notices one that is gone" {
    sed 's/^    rows: stack count/& bygone/' "$FIELDS" >fields.txt
    FIELDS=$PWD/fields.txt run -1 check_fields '^kreport folded'
    assert_contains "$output" rows.bygone
    assert_contains "$output" 'CSV bygone'
}

@test "the readers' exit codes" {
    head -c -8 "$SAMPLES" >cut.data
    for tool in kreport kannotate; do
        run -0 "$tool" --help
        run -0 "$tool" --version
        run -1 "$tool" -i missing.data
        run -1 "$tool" -i "$FIELDS"
        run -2 "$tool" --no-such-option
        run -3 "$tool" -i "$SAMPLES" --comm nobody
    done
    run -0 --separate-stderr kreport -i cut.data
    assert_contains "$stderr" warning
    run -1 kannotate no_such_function -i "$SAMPLES"
    run -2 kreport hotspot
    run -3 kreport locks -i "$SAMPLES"
    run -0 kreport diff "$SAMPLES" "$SAMPLES" --fail-above 10
    run -4 kreport diff "$GOLDEN/x86_64-code.data" "$SAMPLES" --fail-above 10
}

@test "krecord's exit codes" {
    run -0 krecord --help
    run -0 krecord --version
    run -125 krecord --no-such-option
    need_sampling
    run -0 krecord -d 0.05 sleep 60
    run -7 krecord sh -c 'exit 7'
    run -143 krecord sh -c 'kill -TERM $$'
    run -125 krecord -o missing/file true
    run -126 krecord "$FIELDS"
    run -127 krecord no-such-command
}

@test "the manual pages list those codes" {
    assert_equal "$(page_entries krecord 'EXIT STATUS' | xargs)" '0 125 126 127'
    assert_equal "$(page_entries kreport 'EXIT STATUS' | xargs)" '0 1 2 3 4'
    assert_equal "$(page_entries kannotate 'EXIT STATUS' | xargs)" '0 1 2 3'
}

@test "a new column of the timeline moves none of the released ones" {
    run -0 --separate-stderr kreport timeline -i "$GOLDEN/x86_64-samples.data" --format csv
    assert_equal "$(cut -d, -f 8,9,37 <<<"${lines[0]}")" top_function,machine_busy_pct,target_transferred_bytes_per_s
}
