# --rotate, --keep and --on-file. What takes longer is in tests/continuous.
# shellcheck disable=SC2154,SC2016

load lib/continuous

@test "rotated files are private, stand alone, and have every sample between them" {
    run -0 krecord -o d --rotate 250ms --on-file echo --scope user ./split 600
    local files=(d/*) file total
    ((${#files[@]} >= 2))
    total=$(sed -nE 's/.*: ([0-9,]+) samples of.*/\1/p' <<<"$output" | tr -d ,)
    assert_equal "$(query .recording.samples -i d)" "$total"
    assert_equal "$(grep ^d/ <<<"$output")" "$(printf '%s\n' "${files[@]}")"
    assert_equal "$(stat -c %a d "${files[@]}" | uniq | xargs)" "700 600"
    assert_between "$(query .cpu_time_ns -i d)" 0.58e9 "0.8e9 + $(stolen_ns 600000000)"
    assert_equal "$(info 'inputs | [range(1; length) as $i |
        .[$i].offset_ns - .[$i - 1].offset_ns - .[$i - 1].duration_ns] | unique[]' -i d)" 0
    rm split
    for file in "${files[@]}"; do
        [[ $file =~ ^d/.+-[0-9]{8}T[0-9]{6}\.[0-9]{3}Z-[0-9]+s-split\.data$ ]]
        assert_equal "$(query .recording.complete -i "$file")" true
    done
    for file in "${files[@]:0:2}"; do
        assert_contains "$(query '.rows[0].file' hotspots -i "$file")" split.c
        assert_between "$(query '.rows | length' system -i "$file")" 1 1000
    done
}

@test "a wait that outlasts a file is in each, with its lock and stack: exact" {
    assert_wait_is_split --locks=exact
}

@test "--keep deletes the old files of this host and target, and no others" {
    krecord -q -o d --rotate 1s "${QUICK[@]}" true
    local own old spared
    own=$(echo d/*)
    old=${own/-20??????T/-20010101T}
    spared=(d/incident.data "${old/-true./-other.}" "d/x${old#d/}" "$old.copy")
    printf '%s\n' "$old" "${spared[@]}" | xargs -n1 cp "$own"
    spared+=("${old/0101T/0102T}" "${old/0101T/0103T}" "$own")
    echo text >"${spared[4]}"
    ln -s incident.data "${spared[5]}"
    krecord -q -o d --rotate 1s --keep 1d "${QUICK[@]}" true
    [[ ! -e $old ]]
    ls "${spared[@]}"
    krecord -q -o d --rotate 1s --keep 1b "${QUICK[@]}" true
    [[ ! -e $own ]]
    ls "${spared[@]:0:6}"
    assert_equal "$(find d -mindepth 1 | wc -l)" 7
}

@test "--time opens only the files that lie in it" {
    krecord -q -o d --rotate 1h "${QUICK[@]}" ./split 30
    local started range
    started=$(info started -i d)
    range=$(date -ud "$started" +%T)Z..$(date -ud "$started 1 minute" +%T)Z
    echo damaged >"d/db-$(date -ud "$started 2 hours ago" +%Y%m%dT%H%M%S).000Z-60s-split.data"
    assert_contains "$(warning file-skipped -i d)" "left out"
    assert_equal "$(query '.warnings | length' hotspots -i d --time "$range")" 0
    assert_equal "$(query .recording.samples hotspots -i d --time "$started..")" \
        "$(query .recording.samples hotspots -i d)"
    run -3 kreport -i d --time 2001-01-01..2001-01-02
    assert_contains "$output" "no file of d lies in"
}

@test "many files add up to as many times one" {
    krecord -q "${QUICK[@]}" ./split 30
    mkdir d
    write_day krecord.data d 40
    assert_equal "$(kreport folded -i d | sort)" "$(kreport folded | awk '{ $NF *= 40; print }' | sort)"
    assert_equal "$(of_function hot self_samples -i d --time 00:10Z..00:30Z)" $((20 * $(of_function hot self_samples)))
}

@test "the flight recorder writes at SIGUSR1 and at the end, and no sample twice" {
    start_service
    start_attached krecord -p "$target" --keep 1m -o out --on-file echo "${QUICK[@]}" >paths
    touch burn
    wait_until test ! -e burn
    sleep 0.1
    [[ ! -e out ]]
    kill -USR1 "$recorder"
    wait_until grep -q . paths
    stop_recorder
    local total
    total=$(sed -nE 's/.*: ([0-9,]+) samples of.*/\1/p' log)
    assert_equal "$(xargs <paths)" "$(echo out.*Z out)"
    assert_contains "$(note triggered -i out.*Z)" SIGUSR1
    assert_equal "$(query .recording.samples -i out -i out.*Z)" "$total"
}

@test "what cannot work is refused before anything runs" {
    run -125 krecord --trigger exit touch ran
    assert_contains "$output" --keep
    run -125 krecord --keep 1m --trigger cpu touch ran
    assert_contains "$output" "in quotes"
    run -125 krecord --keep lots touch ran
    run -125 krecord --rotate 1s --keep 1h -o - touch ran
    run -125 krecord --rotate 1s -o split touch ran
    run -125 krecord --keep 1s -o missing/out touch ran
    run -125 krecord --rotate 1s --on-file 'echo x' touch ran
    assert_contains "$output" "no shell"
    [[ ! -e ran ]]
}

@test "a number without a unit neither deletes files nor sets a trigger" {
    run -125 krecord --rotate 1h --keep 24 -o d true
    assert_contains "$output" "'24' needs a unit, and is no number of files"
    run -125 krecord --keep 1m --trigger 'wait>100' true
    assert_contains "$output" "'100' needs a unit"
}
