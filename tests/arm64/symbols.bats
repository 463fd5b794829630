#!/usr/bin/env bats
# Names, lines and code of an emulated aarch64 machine, its kernel included.
load ../e2e/lib/guest
load ../e2e/lib/symbols

setup_file() {
    guest_compile whole symbols.c -DSHARE_MS=60 -mbranch-protection=standard
    aarch64-linux-gnu-strip "$GUEST_BIN/whole" -o "$GUEST_BIN/stripped"
    guest_job whole <<<'krecord -e cpu-clock -- whole'
    guest_job stripped <<<'krecord -e cpu-clock -- stripped'
    local busy='dd if=/dev/zero of=/dev/null bs=4k count=40000'
    guest_job kernel <<<"krecord -e cpu-clock --kernel-code --embed all -- $busy"
    guest_job hidden <<EOF
echo 2 >/proc/sys/kernel/kptr_restrict
krecord -e cpu-clock -- $busy
EOF
    # On the host's clock, samples go missing whenever the host delays the emulator's timers.
    guest_boot --icount
}

@test "names, lines, inlined calls and call targets" {
    guest_result whole
    assert_names_and_lines
    assert_contains "$(list_embedded krecord.data)" $'target\thot\tclock_gettime@plt'
}

@test "a stripped program gets its names on the host" {
    guest_result stripped
    assert_equal "$(hottest)" \
        "stripped+0x$(aarch64-linux-gnu-nm "$GUEST_BIN/whole" | sed -nE 's/^0*([0-9a-f]+) t hot$/\1/p')"
    assert_names_and_lines --symbols "$GUEST_BIN/whole"
}

@test "PLT stubs, also with landing pads" {
    for flags in -Wl,-z,now -Wl,-z,force-bti -Wl,-z,pac-plt; do
        WORKLOAD_CC=aarch64-linux-gnu-gcc compile program stub_calls.c -fno-builtin -no-pie "$flags"
        assert_stubs_named program aarch64-linux-gnu-objdump
    done
}

@test "--kernel-code embeds the hottest kernel function, with its callees' names" {
    guest_result kernel
    embedded=$(list_embedded krecord.data)
    assert_contains "$embedded" $'code\t'"$(hottest --module '[kernel]')"$'\t'
    assert_contains "$embedded" $'target\tvfs_read\trw_verify_area'
}

@test "a hidden kallsyms is explained" {
    guest_result hidden
    assert_equal "$(hottest --module '[kernel]')" "[kernel]"
    assert_contains "$(warning kernel-symbols-hidden)" "kptr_restrict is 2"
}
