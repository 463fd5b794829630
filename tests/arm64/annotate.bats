#!/usr/bin/env bats
# Recordings from the aarch64 guest, annotated on the host without their binaries.

load ../e2e/lib/guest
load ../e2e/lib/annotate

setup_file() {
    guest_compile scalar annotate_multiply.c -fno-tree-vectorize
    guest_compile vector annotate_multiply.c -O3
    guest_compile extensions annotate_extensions.c
    guest_job annotate <<'JOB'
krecord -o scalar.data -- scalar 40000
krecord -o vector.data -- vector 40000
krecord -o extensions.data -- extensions
krecord -o kernel.data --kernel-code -- dd if=/dev/zero of=/dev/null bs=64k count=2000
JOB
    # An emulated vector instruction takes as long as its elements, unless instructions are time.
    guest_boot --icount
    rm "$GUEST_BIN"/{scalar,vector,extensions}
}

@test "a scalar loop, vectorised with NEON, uses vector instructions and costs less" {
    guest_result annotate
    assert_equal "$(annotated .recording.arch -i vector.data)" aarch64
    assert_multiply_story scalar.data vector.data '^fmul +s' '^fmul +v[0-9]+\.4s'
    assert_between "$(annotated .self_samples -i vector.data)" 1 "$(annotated .self_samples -i scalar.data) * 0.5"
}

@test "SVE, LSE atomics and exclusives come out right" {
    guest_result annotate
    run -0 annotated '.rows[] | "\(.class) \(.text)"' asm extended -i extensions.data
    assert_contains "$output" 'vector fmla   z0.s, p0/m, z1.s, z2.s'
    assert_contains "$output" 'atomic ldaddal w0, w1, [x2]'
    assert_contains "$output" 'atomic ldaxr  w0, [x2]'
    assert_equal "$(annotated '[.rows[].atomic] | add' blocks extended -i extensions.data)" 2
}

@test "kernel code that was copied from /proc/kcore is disassembled" {
    guest_result annotate
    assert_equal "$(annotated .module asm -i kernel.data)" "[kernel]"
    assert_sums "$(query '.rows[0].self_samples' hotspots -i kernel.data)" -i kernel.data
    assert_between "$(annotated '.rows | max_by(.self_samples) | .loop_depth' blocks -i kernel.data)" 1 2
}

@test "without an objdump for aarch64, the package is named" {
    guest_result annotate
    run -1 env PATH=/nonexistent "$KPROF_BUILD/kannotate" asm -i vector.data
    assert_contains "$output" binutils-aarch64-linux-gnu
}
