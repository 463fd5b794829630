#!/usr/bin/env bats
# Arm SPE and AMD IBS in made-up perf.data files, which perf decodes too.
load lib/common

craft() {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/operations_craft.py" "$@" >perf.data
}

sites() {
    query '[.rows[] | "\(.address) \(.kind) \(.executed) \(.mispredicted) \(.mispredict_pct)"] | join("|")' \
        branches -i perf.data "$@"
}

accesses() {
    list_accesses "$1" | cut -d' ' -f3-7 | paste -sd '|'
}

need_perf() {
    command -v perf >/dev/null || skip "needs perf, as a second decoder"
}

@test "SPE in perf.data: exact sites, kinds and totals, though the trace comes after the exit" {
    local form
    for form in 1 2; do
        craft spe_branches 0 0 $form
        assert_equal "$(sites -n 2)" "0x1010 conditional 81920 20480 25|0x1020 indirect 4096 4096 null"
    done
    assert_equal "$(query '"\(.source) \(.executed / 4096) \(.mispredicted / 4096) \(.rows[0].module)"' branches -i perf.data)" \
        "spe 25 6 app"
    assert_equal "$(query '[.rows[] | "\(.kind) \(.executed / 4096)"] | join(",")' branches -i perf.data --by kind)" \
        "conditional 21,indirect 1,call 1,return 1,jump 1"
    assert_equal "$(query '[.rows[] | "\(.module) \(.self_samples)"] | join(",")' hotspots -i perf.data)" "app 25,[kernel] 1"
    assert_equal "$(list_import perf.data | awk -F '\t' 'NF > 10 { print $6 }' | sed -n '1p;$p' | xargs)" "1000 27000"
    assert_lacks "$(query '.warnings[].message' info -i perf.data)" "not decoded"
}

@test "SPE in perf.data: a filtered trace gives no rate, or no branches" {
    craft spe_branches 0x82
    assert_equal "$(sites -n 1)" "0x1010 conditional null 20480 null"
    assert_equal "$(query '"\(.executed) \(.mispredict_pct)"' branches -i perf.data)" "null null"
    craft spe_branches 0 50
    run -3 kreport branches -i perf.data
    assert_contains "$(warning import-unused -i perf.data)" "a filter chose them"
}

@test "SPE in perf.data: accesses keep address, level and latency, by each core's own sources" {
    craft spe_accesses 0x00000000481fd010
    assert_equal "$(accesses perf.data)" "5500001000 flags=1 level=1 latency=4 source=-1|\
5500001008 flags=1 level=3 latency=40 source=-1|5500001010 flags=9 level=7 latency=400 source=9|\
5500001018 flags=22 level=7 latency=900 source=-1|ffff000012345678 flags=2 level=1 latency=6 source=-1"
    craft spe_accesses 0x00000000410fd490
    assert_contains "$(accesses perf.data)" "5500001010 flags=9 level=4"
    craft spe_accesses 0x00000000480fd060
    assert_contains "$(accesses perf.data)" "5500001010 flags=25 level=5"
}

@test "SPE in perf.data: threads are told apart by context, by switches, or by their own traces" {
    local how
    for how in context switch untimed; do
        craft spe_threads $how
        assert_equal "$(query '[.rows[] | "\(.pid) \(.tid) \(.self_samples)"] | join(",")' hotspots --by thread -i perf.data)" \
            "700 701 2,700 700 1"
    done
}

@test "SPE in perf.data: damage is counted, and a snapshot's repeats are not" {
    craft spe_damaged
    assert_equal "$(sites)" "0x1000 conditional 12288 0 null"
    assert_contains "$(query '.warnings[].message' branches -i perf.data)" "1 gap and 2 damaged records"
}

@test "perf decodes the same SPE packets, addresses, times and threads" {
    need_perf
    craft spe_branches
    perf report -D -i perf.data >dump 2>/dev/null
    grep -q 'ARM SPE data' dump || skip "this perf has no SPE decoder"
    assert_equal "$(grep -c 'Bad packet' dump)" 0
    assert_equal "$(grep -c 'PC 0x7f0000001010 el0' dump) $(grep -c 'EV RETIRED.*MISPRED' dump)" "21 6"
    assert_equal "$(grep -c ' B COND' dump) $(grep -c 'PC 0xffffff9a000010 el2' dump)" "22 1"
    local scene theirs
    for scene in 'spe_accesses 0x410fd490' 'spe_threads context'; do
        # shellcheck disable=SC2086 # a scene and its argument
        craft $scene
        theirs=$(perf script -i perf.data --itrace=i1i -F tid,time,ip --ns 2>/dev/null |
            awk '{ printf "%s %.0f %s\n", $1, ($2 - 1000) * 1e6, substr($3, 10) }') ||
            skip "this perf cannot turn SPE records into instructions"
        assert_equal "$(list_import perf.data | awk -F '\t' 'NF > 10 { print $4, $6, substr($11, 6) }')" "$theirs"
    done
    craft spe_accesses 0x410fd490
    assert_equal "$(list_accesses perf.data | awk '{ print $3, substr($6, 9) }')" \
        "$(perf report -D -i perf.data 2>/dev/null | awk '$NF == "TOT" { latency = $(NF - 1) }
            / VA 0x/ { sub(/^0x(b0000)?/, "", $NF); print $NF, latency }')"
}

@test "IBS in perf.data: exact sites and accesses, by each generation's own sources" {
    craft ibs
    assert_equal "$(sites)" "0x1010 null 81920 20480 25|0x1030 return 4096 0 null"
    assert_equal "$(query .source branches -i perf.data)" ibs
    assert_equal "$(accesses perf.data)" "5500001016 flags=1 level=1 latency=-1 source=-1|\
5500001017 flags=1 level=2 latency=14 source=-1|5500001018 flags=25 level=5 latency=500 source=3|\
5500001019 flags=33 level=4 latency=90 source=2|550000101a flags=6 level=1 latency=-1 source=-1"
    assert_lacks "$(query '.warnings[].message' info -i perf.data)" tracepoints
    craft ibs 0x3ff
    assert_contains "$(accesses perf.data)" "5500001019 flags=1 level=7 latency=90 source=-1"
    craft ibs 0xbff 0
    assert_equal "$(sites -n 1) $(query .executed branches -i perf.data)" "0x1010 null 20 5 25 null"
    craft ibs 0xbff 0x90000
    run -3 kreport branches -i perf.data
}

@test "perf mem's samples have their objects, latencies, sharing and remote accesses" {
    compile scenes data_scenes.c
    craft memory "$PWD/scenes"
    assert_equal "$(query '[.source, .line_bytes, (.rows[] | .object, .samples, .latency_cycles, .miss_pct)] | join(" ")' \
        data -i perf.data)" "event 128 stats.hits 30 100 100 stats.misses 30 100 100 /srv/table 100 10 0 [heap] 1 1000 100"
    assert_equal "$(query '.rows[0] | "\(.sharing) \(.modified_pct) \(.latency_pct)"' data --by cacheline -i perf.data)" \
        "false 100 75"
    assert_between "$(query .remote_pct data --by node -i perf.data)" 0.62 0.63
    assert_contains "$(query '.rows[] | select(.rule == "false-sharing").finding' advice -i perf.data)" \
        "75% of the sampled latency"
    assert_lacks "$(query '.warnings[].message' info -i perf.data)" latencies
    craft ibs
    assert_equal "$(query '"\(.source) \(.samples)"' data -i perf.data)" "ibs 5"
}

@test "perf reads the same levels from that file" {
    need_perf
    compile scenes data_scenes.c
    craft memory "$PWD/scenes"
    perf script -F data_src -i perf.data >said 2>/dev/null
    assert_equal "$(grep -c 'L3 hit.*HitM' said) $(grep -c 'L1 hit' said) $(grep -c 'Remote RAM' said)" "60 100 1"
}

@test "perf decodes the same IBS registers" {
    need_perf
    craft ibs
    perf report -D -i perf.data >dump 2>/dev/null
    grep -q ibs_op_data dump || skip "this perf has no IBS decoder"
    assert_equal "$(grep -c 'OpBrnMisp 1 BrnRet 1' dump) $(grep -c 'BrnRet 1 *RipInvalid 0' dump)" "5 21"
    assert_equal "$(grep -c 'OpReturn 1' dump) $(grep -c 'RipInvalid 1' dump)" "1 1"
    assert_equal "$(sed -nE 's/.*LdOp 1 .* DcMiss 1 .*DcMissLat +([0-9]+).*/\1/p' dump | paste -sd ' ')" "14 500 90"
    assert_equal "$(sed -n 's/^IbsDCLinAd:\s*0*//p' dump)" "$(list_accesses perf.data | cut -d' ' -f3)"
    grep -q 'RmtNode 1 .*DataSrc 3' dump
    grep -q 'StOp 1 .*DcLockedOp 1' dump
}
