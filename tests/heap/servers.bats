#!/usr/bin/env bats
# Programs that run for a while: growth, however the recording ends, and where nothing is injected.
load ../e2e/lib/common
load ../e2e/lib/advice
load ../e2e/lib/heap

SCENES=$BATS_FILE_TMPDIR/scenes

setup_file() {
    need_sampling
    compile "$SCENES" heap_scenes.c
}

memory_rules() {
    query '[.rows[].rule | select(test("^memory-(leak|growth)|churn"))] | join(" ")' advice "$@"
}

@test "a leak is found when the program is killed, and when -d ends the recording" {
    run -137 krecord --heap-interval 64K --embed names "$SCENES" server 1500 1 killed
    assert_equal "$(verdicts)" "growing remember_request"
    exact -d 1.5 "$SCENES" server 60000 1
    assert_equal "$(verdicts) $(query .unreachable_bytes leaks)" "growing remember_request null"
}

@test "a server without one gets no verdict and no advice" {
    krecord --heap --embed names "$SCENES" server 1800 0
    assert_equal "$(verdicts)$(memory_rules) $(query .growing_bytes leaks)" " 0"
}

@test "churn is advised against" {
    krecord --heap --embed names "$SCENES" churn 100
    assert_equal "$(query '.rows[] | select(.rule == "allocation-churn") | .function' advice)" churn_tiny
}

assert_grows_by_faults() {
    assert_equal "$(query .source heap) $(verdicts)" "page-faults growing remember_request"
    assert_equal "$(heap_of remember_request 'live_bytes peak_bytes')" "null null"
    run -3 kreport hotspots --weight live
}

need_small_pages() {
    ! grep -qs '\[always\]' /sys/kernel/mm/transparent_hugepage/enabled || skip "transparent huge pages are always on"
}

@test "a running process shows its growth by page faults" {
    need_small_pages
    background "$SCENES" server 60000 1
    # shellcheck disable=SC2154 # background sets it
    krecord --heap --embed names -p "$pid" -d 2
    assert_grows_by_faults
}

@test "so does a static program, in the right amount" {
    need_small_pages
    compile static heap_scenes.c -static 2>/dev/null
    run -0 krecord --heap --embed names ./static server 2000 1
    assert_contains "$output" "statically linked"
    assert_grows_by_faults
    read -r touched error < <(heap_of remember_request 'alloc_bytes alloc_error_bytes')
    assert_between "$touched" $((131072000 - error)) $((131072000 + error))
}

@test "the sampling of page faults does not keep step with a loop" {
    need_small_pages
    compile static heap_scenes.c -static 2>/dev/null
    taskset -c "$(first_cpu)" krecord -q --heap --embed names ./static records
    assert_between "$(heap_of write_header alloc_bytes)" $((30 << 20)) $((34 << 20))
    assert_between "$(heap_of write_body alloc_bytes)" $((94 << 20)) $((98 << 20))
}

@test "each rotated file stands alone, and together they are the whole" {
    exact -o parts --rotate 500ms "$SCENES" server 1600 1
    files=(parts/*)
    assert_equal "$(heap_of fill_cache live_count -i "${files[2]}")" 400
    assert_equal "$(heap_of remember_request live_count -i "${files[-1]}")" 1600
    assert_equal "$(heap_of remember_request 'alloc_count live_count peak_bytes' -i parts)" "1600 1600 104792064" # the last answer, of 100,000 bytes, comes before the last node
    assert_equal "$(verdicts -i parts)" "growing remember_request"
}

@test "only what is allocated inside a region counts, wherever it is freed" {
    cat >region.c <<'END'
#include <krecord.h>
#include <stdlib.h>
void *volatile *volatile outer, *volatile inner;
int main(void)
{
    outer = malloc(1000);
    krecord_start();
    *outer = malloc(20);
    inner = malloc(300);
    krecord_stop();
    free(inner);
    inner = malloc(4000);
}
END
    gcc -g region.c -o region -I"$ROOT/record/api" -L"$KPROF_BUILD" -lkrecord -Wl,-rpath,"$KPROF_BUILD"
    exact --paused ./region
    assert_equal "$(heap_of main 'alloc_bytes live_bytes') $(query .unreachable_bytes leaks)" "320 20 0"
}

@test "locks, CPU samples and the heap go into one recording" {
    exact --locks=exact "$SCENES" family
    assert_equal "$(heap_of produce alloc_count)" 80000
    assert_equal "$(query .mode waits)" exact
}

@test "the tutorial finds and mends a leak" {
    follow_tutorial leak
    assert_equal "$(memory_rules -i plain.data)" memory-growth
    assert_contains "$(kreport -i plain.data)" --heap
    assert_equal "$(verdicts -i sampled.data)" "growing open_session"
    assert_equal "$(query '.rows[] | "\(.verdict) \(.count) \(.stack[-2])"' leaks -i before.data)" "unreachable 3000 log_in"
    assert_equal "$(verdicts -i after.data)$(memory_rules -i after.data)" ""
    assert_equal "$(query '.rows[] | select(.significant) | "\(.function) \(.new_bytes)"' \
        diff --by heap --weight live before.data after.data)" "open_session 0"
}
