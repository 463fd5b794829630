# Exact lock mode on an emulated aarch64 machine with pointer authentication, as an ordinary user.
load ../e2e/lib/guest

setup_file() {
    guest_compile scenes locks_scenes.c -mbranch-protection=standard
    guest_compile manners locks_manners.c
    guest_compile std locks_std.cc -O0 -mbranch-protection=standard
    guest_job holders user <<<'krecord -F 99 --locks=exact -- scenes holders 10'
    guest_job tail user <<<'krecord -F 99 --locks=exact -- scenes tail'
    guest_job std user <<<'krecord -F 99 --locks=exact -- std'
    guest_job manners user <<'EOF'
for case in results cancel fork; do
    manners $case >alone
    krecord -F 99 --locks=exact -- manners $case >recorded
    cmp alone recorded
done
EOF
    guest_boot --cpu max,pauth-impdef=on
}

@test "counts are exact, stacks are whole, and the long holder gets the blame" {
    guest_result holders
    assert_equal "$(query '.rows[0] | "\(.lock) \(.acquisitions) \(.holders[0].function)"' locks)" \
        "shared_lock 40 long_holder"
    assert_lacks "$(query '.rows[0].waiters[].stack[]' locks)" "[truncated]"
}

@test "stacks that differ in one frame are told apart" {
    guest_result std
    assert_equal "$(query '[.rows[0].waiters[].function] | sort | join(" ")' locks)" \
        "bank::deposit() bank::withdraw()"
}

@test "a holder that unlocks by a tail call still gets the blame" {
    guest_result tail
    assert_equal "$(query '.rows[0].holders[0].function' locks)" hold_to_the_end
}

@test "the program behaves as it does alone" {
    guest_result manners
    assert_equal "$(query '[.rows[].acquisitions] | sort | join(" ")' locks)" "111 2000 30000"
}
