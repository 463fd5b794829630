# The heap's own unwinder and its scan on an emulated aarch64 machine, with signed return addresses.
load ../e2e/lib/guest
load ../e2e/lib/heap

setup_file() {
    guest_compile scenes heap_scenes.c -mbranch-protection=standard
    guest_compile leaks heap_leaks.c -mbranch-protection=standard
    guest_job relatives user <<<'krecord -F 99 --heap=exact --embed names -- scenes relatives'
    guest_job leaks user <<<'krecord -F 99 --heap=exact --embed names -- leaks'
    guest_boot --cpu max,pauth-impdef=on
}

@test "allocations are counted, with stacks that are whole: deep, past alloca, and through a signal" {
    guest_result relatives
    assert_equal "$(heap_of with_calloc 'alloc_count alloc_bytes temporary_count')" "100 100200 100"
    kreport folded --weight alloc >stacks
    assert_equal "$(grep -E '^_start;.*;main;.*with_alloca' stacks | grep -o ';descend' | wc -l)" 301
    grep -qE '^_start;.*;main;.*;in_handler 10$' stacks
}

@test "unreachable blocks are found, and no others" {
    guest_result leaks
    assert_contains "$(verdicts)" "unreachable lose_chain, unreachable lose_in_thread"
    assert_lacks "$(verdicts)" keep
}
