#!/usr/bin/env bats
# Function names, whatever the linker, the compiler and strip did.
load lib/symbols

@test "PIE, fixed and static programs have the same names and lines, with GNU ld and lld" {
    for linker in bfd lld; do
        for layout in -pie -no-pie -static; do
            compile program symbols.c -DSHARE_MS=15 "-fuse-ld=$linker" "$layout"
            record ./program
            assert_names_and_lines
        done
    done
}

@test "so has a shared library" {
    for linker in bfd lld; do
        compile libwork.so symbols.c -DSHARE_MS=15 -DLIBRARY -shared -fPIC "-fuse-ld=$linker"
        compile program symbols.c -DCALLER "$PWD/libwork.so"
        record ./program
        assert_names_and_lines
        assert_equal "$(of_function hot module)" libwork.so
    done
}

@test "so has one whose program headers lie far into the file, as BOLT leaves them" {
    compile libwork.so symbols.c -DSHARE_MS=15 -DLIBRARY -shared -fPIC
    compile program symbols.c -DCALLER "$PWD/libwork.so"
    /usr/bin/python3 - <<'EOF'
import struct
with open("libwork.so", "r+b") as file:
    image, far = file.read(), 20 << 20
    start, size, count = struct.unpack_from("<32xQ14xHH", image)
    file.seek(far)
    file.write(image[start:start + size * count])
    file.seek(32)
    file.write(struct.pack("<Q", far))
EOF
    record ./program
    assert_names_and_lines
    assert_equal "$(of_function hot module)" libwork.so
}

@test "every PLT stub has the name that objdump gives it" {
    local protection=-fcf-protection
    [[ $(uname -m) == x86_64 ]] || protection=-mbranch-protection=standard
    local marked=-Wl,-z,ibtplt
    [[ $(uname -m) == x86_64 ]] || marked=-Wl,-z,force-bti
    for flags in -fuse-ld=bfd -fuse-ld=lld -Wl,-z,now "$protection $marked"; do
        # shellcheck disable=SC2086
        compile program stub_calls.c -fno-builtin $flags
        assert_stubs_named program objdump
    done
}

@test "time in a stub is name@plt" {
    compile program stub_calls.c -fno-builtin
    record -F 4000 ./program 300
    assert_between "$(query '[.rows[] | select(.function | test("^l?abs@plt$")) | .self_samples] | add' hotspots)" 1 10000
}

@test "a stripped function is one row, and never takes its neighbour's name" {
    compile program symbols.c -rdynamic -fno-toplevel-reorder
    start=$(nm program | sed -nE 's/^0*([0-9a-f]+) t hot$/\1/p')
    strip program
    record ./program
    assert_equal "$(hottest)" "program+0x$start"
    assert_between "$(of_function "program+0x$start" self_pct)" 25 40
    assert_between "$(of_function exported self_pct)" 6 16
    assert_contains "$(of_module program .symbols)" ".dynsym of"
}

@test "aliases make one row under the public name, and a cold part joins its function" {
    for debug in -g -g0; do
        compile program symbols.c "$debug"
        record ./program
        assert_between "$(of_function public_name self_pct)" 6 16
        assert_between "$(of_function two_parts self_pct)" 16 28
        assert_equal "$(query '[.rows[].function | select(test("^(_internal|fallback|a)$|cold"))] | length' hotspots)" 0
    done
}

@test "functions that a linker has folded into one make a row that names both" {
    for flags in "-fuse-ld=lld -g0" -fuse-ld=gold; do
        [[ $flags != *gold ]] || command -v ld.gold >/dev/null || skip "needs ld.gold"
        # shellcheck disable=SC2086
        compile program folded_twins.c -fno-ipa-icf -ffunction-sections -Wl,--icf=all $flags
        record ./program
        assert_equal "$(hottest)" "count | weigh"
    done
}

@test "mold's stubs are name@plt too" {
    command -v mold >/dev/null || skip "needs mold"
    compile program stub_calls.c -fno-builtin -fuse-ld=mold
    names=$(symbolize program 1000)
    assert_contains "$names" $'\tlabs@plt'
    assert_lacks "$names" "\$plt"
}

@test "static functions of one name in two files stay apart" {
    cp "$SYMBOLS_SOURCE" twin.c
    for flags in -g -g0 -flto; do
        gcc -O2 -g "$flags" -I"$ROOT" -DTWIN -DSHARE_MS=15 -c twin.c
        compile program symbols.c -DSHARE_MS=15 "$flags" twin.o
        record ./program
        assert_equal "$(query '[.rows[] | select(.function == "work" and .self_samples > 3)] | length' hotspots)" 2
    done
}

@test "C++ names are whole, and an inlined function is named like its symbol" {
    for compiler in g++ clang++; do
        WORKLOAD_CXX=$compiler compile program names.cc
        record ./program
        names=$(query '.rows[] | select(.self_samples > 5) | .function' hotspots)
        assert_contains "$names" 'shapes::Table<char, std::function<void (int, int)> >::visit(std::pair<char, long> const&) const'
        assert_contains "$names" 'shapes::area(int)'
        assert_contains "$names" 'shapes::area(double)'
        assert_contains "$names" 'operator"" _x(unsigned long long)'
        assert_contains "$names" '::operator()(int) const'
        assert_contains "$names" 'shapes::(anonymous namespace)::Point::move(shapes::(anonymous namespace)::Point const&, unsigned long, char const*) const'
        assert_equal "$(grep -c '^shapes::both(std::map<int, ' <<<"$names")" 1
        assert_between "$(grep '^long_name<.*799l>()$' <<<"$names" | wc -c)" 16384 20000
    done
}

@test "kernel functions are named, and a synthetic vmlinux gives them lines" {
    need_kernel_names
    krecord -- dd if=/dev/zero of=/dev/null bs=1 count=300000
    assert_equal "$(of_module '[kernel]' .symbols)" /proc/kallsyms
    assert_between "$(of_function vfs_read total_samples)" 1 100000

    need_no_vmlinux
    assert_equal "$(of_module '[kernel]' .lines)" null
    LC_ALL=C grep -qsaP '\x03\0\0\0GNU\0' /sys/kernel/notes || skip "the kernel has no build id"
    id=$(of_module '[kernel]' .build_id)
    echo 'void vfs_read(void) { __asm__(".fill 4096"); }' >kernel.c
    gcc -g -nostdlib -static -Wl,-e,vfs_read "-Wl,--build-id=0x$id" kernel.c -o vmlinux
    assert_equal "$(of_function vfs_read file --symbols vmlinux)" "$PWD/kernel.c"
}

@test "the summary does not promise that hidden kernel names can be added later" {
    need_root
    unshare --mount true || skip "needs mount namespaces"
    echo '0000000000000000 T schedule' >hidden
    unshare --mount sh -c 'mount --bind hidden /proc/kallsyms &&
        krecord -- dd if=/dev/zero of=/dev/null bs=1M count=2000'
    assert_contains "$(kreport | xargs -d '\n' | tr -s ' ')" "only a new recording can have them"
}

# generated WHEN MAP: records the stand-in JIT compiler, and removes its map.
generated() {
    compile jit generated_code.c
    record ./jit "$1" "${MILLISECONDS:-60}" "$2" >map-path
    xargs rm -f <map-path
}

@test "a perf map names generated code: with or without 0x, with spaces, the later entry winning" {
    generated early $'@ 10 replaced\n0x@ 0x10 JS:*hot loop /a b/c.js:1\r\n1000 10 elsewhere\n'
    assert_equal "$(hottest)" "JS:*hot loop /a b/c.js:1"
    assert_equal "$(warning jit-map-bad-lines)" ""
}

@test "a map that is written at the exit serves, and its bad lines are counted" {
    MILLISECONDS=500 generated late $'nonsense\n@ zz no size\n\n@ 10\n@ 10 last line'
    assert_equal "$(hottest)" "last line"
    assert_contains "$(warning jit-map-bad-lines)" "skipped 3 of 4 lines"
}

@test "without a map, generated code is one row with the remedy" {
    generated early ""
    assert_equal "$(hottest)" "[jit]"
    assert_contains "$(warning jit-map-missing)" "whatever generates it"
    assert_lacks "$(warning jit-map-missing)" node
    mv jit node
    record ./node early 300 ""
    assert_contains "$(warning jit-map-missing)" "--perf-basic-prof"
    assert_contains "$(query '.rows[].suggestion' advice)" "--perf-basic-prof"
    assert_lacks "$(warning jit-map-missing)" JVM
}

@test "a container's map is found in its own /tmp, under its own pid" {
    need_mount_namespaces
    compile jit generated_code.c
    record unshare --mount --pid --fork sh -c 'mount -t tmpfs none /tmp && exec ./jit late 400 "@ 10 inside"' >map-path
    assert_equal "$(cat map-path)" /tmp/perf-1.map
    assert_equal "$(hottest)" inside
}

@test "a map that belongs to another user is refused" {
    need_mount_namespaces
    compile jit generated_code.c
    record unshare --mount --pid --fork sh -c 'mount -t tmpfs none /tmp && touch /tmp/perf-1.map &&
        echo "0 ffffffffffff planted" >/tmp/perf-1.map && chown 65534 /tmp/perf-1.map && exec ./jit early 400 ""'
    assert_equal "$(hottest)" "[jit]"
    assert_contains "$(warning jit-map-missing)" "belongs to another user"
}
