#!/usr/bin/env bats
# Lines and inlined calls, from every form of debug information, when recording and when reading.
load lib/symbols

build() {
    compile program symbols.c -DSHARE_MS=15 "$@"
}

@test "lines and inlined calls agree with llvm-symbolizer" {
    for variant in "g++ -gdwarf-4 -gz" "g++ -gdwarf-5 -flto" "clang++ -gdwarf-5"; do
        read -ra words <<<"$variant"
        WORKLOAD_CXX=${words[0]} compile program names.cc "${words[@]:1}"
        counts=$(compare-symbolizer program 1)
        read -r _ inlined different <<<"$counts"
        assert_between "$inlined" 100 100000
        assert_equal "$variant: $different" "$variant: 0"
    done
}

@test "a file has one path, where only the link-time units spell out the build directory" {
    mkdir source objects
    cp "$ROOT/tests/workloads/symbols.c" source
    (cd source && gcc -O2 -g -flto -D_GNU_SOURCE -DSHARE_MS=15 -I"$ROOT" "-ffile-prefix-map=$OLDPWD=." -c symbols.c)
    (cd objects && gcc -O2 -g -flto ../source/symbols.o -o ../program)
    record ./program
    local files='[.rows[].file | strings | select(endswith("symbols.c"))] | unique | join(" ")'
    assert_equal "$(query "$files" hotspots)" "$PWD/source/symbols.c"
    assert_equal "$(query "$files" hotspots --by line)" "$PWD/source/symbols.c"
}

@test "debug sections too large to copy are read in place" {
    build
    objcopy --dump-section .debug_str=strings program
    truncate -s 17M strings
    objcopy --update-section .debug_str=strings program
    record ./program
    assert_names_and_lines
}

@test "a debug link is followed, with or without a build id" {
    for id in sha1 none; do
        build "-Wl,--build-id=$id"
        split_debug program
        record ./program
        assert_names_and_lines
        assert_equal "$(of_module program .lines)" "$PWD/program.debug"
    done
}

@test "another build's debug file is refused, with a message" {
    for id in sha1 none; do
        compile other symbols.c -O1 "-Wl,--build-id=$id"
        build "-Wl,--build-id=$id"
        split_debug program
        objcopy --only-keep-debug other program.debug
        record ./program
        assert_contains "$(hottest)" program+0x
        assert_contains "$(warning debug-file-mismatch)" "$PWD/program.debug was not used"
        assert_contains "$(of_module program '.tried[]')" "program.debug: is from another build"
    done
}

@test "a container's build-id tree and sources are found in its own root" {
    need_mount_namespaces
    mkdir -p root/src
    cp "$SYMBOLS_SOURCE" root/src/
    (cd root/src && gcc -O2 -g -static -I"$ROOT" "-fdebug-prefix-map=$PWD=/src" symbols.c -o ../program)
    objcopy --only-keep-debug root/program root/kept.debug
    strip root/program
    id=$(build_id root/program)
    mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
    ln -s /kept.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
    record --embed all unshare --mount --root=root /program
    assert_equal "$(of_function hot file)" /src/symbols.c
    assert_contains "$(list_embedded krecord.data)" $'symbols.c\thashed\t'"$(wc -c <"$SYMBOLS_SOURCE")"
}

@test "MiniDebugInfo gives names" {
    build
    objcopy --only-keep-debug program mini
    objcopy --strip-debug mini
    xz mini
    objcopy --strip-all --add-section .gnu_debugdata=mini.xz program
    record ./program
    assert_equal "$(hottest)" hot
    assert_contains "$(of_module program .symbols)" ".gnu_debugdata of"
}

@test "dwz's shared file is read, and missed aloud" {
    build
    compile other symbols.c
    dwz -m shared.debug -M shared.debug program other
    record ./program
    assert_names_and_lines
    rm shared.debug
    record ./program
    assert_equal "$(hottest)" hot
    assert_contains "$(warning debug-info-incomplete)" "shared.debug: this dwz file"
}

@test "split DWARF is read, and missed aloud" {
    for variant in "gcc -gdwarf-4" "gcc -gdwarf-5" "clang -gdwarf-5"; do
        WORKLOAD_CC=${variant% *} compile program.o symbols.c -DSHARE_MS=15 -c -gsplit-dwarf "${variant#* }"
        gcc program.o -o program
        record ./program
        assert_names_and_lines
    done
    rm program.dwo
    record ./program
    assert_equal "$(query '.rows[0].line' hotspots --by line)" "$(line_marked 'line of hot')"
    assert_contains "$(warning debug-info-incomplete)" "program.dwo: this split DWARF file is missing"
}

@test "split DWARF, in its own files or a package, says what the same build does without it" {
    local variant split
    for variant in "gcc -gdwarf-4" "gcc -gdwarf-5" "clang -gdwarf-4" "clang -gdwarf-5"; do
        for split in -gno-split-dwarf -gsplit-dwarf; do
            WORKLOAD_CC=${variant% *} compile first.o symbols.c -DTWIN -c "${variant#* }" $split
            WORKLOAD_CC=${variant% *} compile second.o symbols.c -c "${variant#* }" $split
            gcc first.o second.o -o program
            symbolize program 1 >"lines$split"
        done
        grep -q inner lines-gsplit-dwarf
        cmp lines-g{no-,}split-dwarf
        llvm-dwp first.dwo second.dwo -o program.dwp
        rm ./*.dwo
        symbolize program 1 | cmp - lines-gno-split-dwarf
        rm program.dwp
    done
}

@test "split DWARF with relative paths is found around the binary, or under --symbols" {
    mkdir -p build/{objects,bin} elsewhere
    (cd build && compile objects/a.o symbols.c -DSHARE_MS=15 -c -gsplit-dwarf "-fdebug-prefix-map=$PWD=.")
    gcc build/objects/a.o -o build/bin/program
    record build/bin/program
    assert_names_and_lines
    mv build/objects/a.dwo elsewhere
    record build/bin/program
    assert_contains "$(warning debug-info-incomplete)" "objects/a.dwo: this split DWARF file is missing"
    assert_names_and_lines --symbols elsewhere
}

@test "sections compressed with zstd are read" {
    build -fno-asynchronous-unwind-tables -fno-unwind-tables
    objcopy --compress-debug-sections=zstd program || skip "needs an objcopy that knows zstd"
    record ./program
    assert_names_and_lines
}

@test "a .debug_frame that is only in the debug file gives whole stacks" {
    # A frame of variable size is one that the code itself does not explain.
    compile program frames.c -fno-asynchronous-unwind-tables -fno-unwind-tables
    split_debug program
    record ./program realigned 60
    assert_contains "$(kreport folded)" ";main;in_realigned;hot "
}

@test "each --embed level adds to the one before" {
    build
    record --embed names ./program
    assert_equal "$(hottest) $(of_function hot line) $(list_embedded krecord.data)" "hot null "
    record --embed lines ./program
    assert_names_and_lines
    assert_lacks "$(list_embedded krecord.data)" $'code\t'
    record ./program
    size=$((16#$(nm -S program | awk '$4 == "hot" { print $2 }')))
    embedded=$(list_embedded krecord.data)
    assert_contains "$embedded" $'code\thot\t'"$size"$'\t'"$size"
    assert_contains "$embedded" $'target\thot\tclock_gettime@plt'
    assert_contains "$embedded" $'file\tsymbols.c\thashed\t0'
    assert_lacks "$embedded" $'code\tmain\t'
    record --embed all ./program
    embedded=$(list_embedded krecord.data)
    assert_contains "$embedded" $'target\trun\thot'
    assert_contains "$embedded" $'file\tsymbols.c\thashed\t'"$(wc -c <"$SYMBOLS_SOURCE")"
}

@test "the hottest function's code goes in whatever the budget" {
    build
    record --code-budget 1 ./program
    assert_equal "$(list_embedded krecord.data | awk '$1 == "code" { print $2 }')" hot
}

@test "a function's cold part is embedded with it" {
    compile program symbols.c -DSHARE_MS=15 -freorder-blocks-and-partition
    record ./program
    assert_equal "$(list_embedded krecord.data | grep -c $'^code\ttwo_parts\t')" "$(nm program | grep -c ' two_parts')"
}

@test "a source file that was edited after the build is pointed out" {
    cp "$SYMBOLS_SOURCE" edited.c
    gcc -O2 -g -D_GNU_SOURCE -DSHARE_MS=15 -I"$ROOT" edited.c -o program
    record ./program
    assert_equal "$(warning source-newer-than-binary)" ""
    touch -d '1 minute' edited.c
    record ./program
    assert_contains "$(warning source-newer-than-binary)" "$PWD/edited.c was changed after program was built"
}

@test "--source finds a tree that has moved" {
    build "-fdebug-prefix-map=$ROOT=/moved/away"
    record ./program
    assert_contains "$(list_embedded krecord.data)" $'symbols.c\tunhashed'
    record --source "$ROOT" ./program
    assert_contains "$(list_embedded krecord.data)" $'symbols.c\thashed'
}

@test "root does not embed a file that the target's user cannot read" {
    need_root
    enter_user_directory
    cp "$SYMBOLS_SOURCE" secret.c
    gcc -O2 -g -DSHARE_MS=15 -I"$ROOT" secret.c -o program
    for mode in 644:hashed 640:unhashed$'\t0'; do
        chmod "${mode%:*}" secret.c
        record --embed all setpriv --reuid 65534 --regid 65534 --clear-groups ./program
        assert_contains "$(list_embedded krecord.data)" $'secret.c\t'"${mode#*:}"
    done
}

@test "an unoptimised build is marked, and an optimised one is not" {
    for compiler in gcc clang; do
        WORKLOAD_CC=$compiler build -O0
        record ./program
        assert_contains "$(list_embedded krecord.data)" $'unoptimized\thot'
        WORKLOAD_CC=$compiler build
        record ./program
        assert_lacks "$(list_embedded krecord.data)" unoptimized
    done
}

# Leaves a recording of a stripped program that is gone, and its unstripped build as `whole`.
record_stripped() {
    compile whole symbols.c -DSHARE_MS=15
    strip whole -o program
    record "$@" ./program
    rm program
    assert_contains "$(hottest)" program+0x
}

@test "--symbols takes a file, a directory, a build-id tree or a sysroot" {
    record_stripped
    assert_names_and_lines --symbols whole
    mkdir -p directory/below "sysroot/usr/lib/debug$PWD"
    cp whole directory/below/renamed
    assert_names_and_lines --symbols directory
    objcopy --only-keep-debug whole "sysroot/usr/lib/debug$PWD/program.debug"
    assert_names_and_lines --symbols sysroot
    objcopy --only-keep-debug whole whole.debug
    file_by_build_id whole.debug tree/.build-id
    assert_names_and_lines --symbols tree
    assert_contains "$(of_module program .symbols --symbols tree)" ".symtab of tree/.build-id/"
}

@test "--symbols gives recorded code its lines, and adds code that was left out" {
    record_stripped
    objcopy --only-keep-debug whole whole.debug
    size=$((16#$(nm -S whole | awk '$4 == "hot" { print $2 }')))
    embedded=$(list_embedded krecord.data whole.debug)
    assert_contains "$embedded" $'code\thot\t'"$size"$'\t'"$size"
    assert_contains "$embedded" $'target\thot\tclock_gettime@plt'
    record_stripped --embed names
    assert_contains "$(list_embedded krecord.data whole)" $'code\thot\t'"$size"$'\t'"$size"
}

@test "--symbols refuses another build, and a path that does not exist" {
    record_stripped
    mkdir other
    compile other/program symbols.c -O1
    assert_contains "$(hottest --symbols other)" program+0x
    assert_contains "$(warning debug-file-mismatch --symbols other)" "other/program was not used"
    run -1 kreport --symbols absent
    assert_contains "$output" "cannot use --symbols absent"
}

@test "debuginfod is asked, but only when DEBUGINFOD_URLS is set" {
    record_stripped
    mkdir -p "served/buildid/$(build_id whole)"
    cp whole "served/buildid/$(build_id whole)/debuginfo"
    background /usr/bin/python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >port 2>requests
    wait_until grep -q port port
    export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
    assert_contains "$(hottest --symbols "$ROOT/scripts")" program+0x
    assert_equal "$(cat requests)" ""
    DEBUGINFOD_URLS=http://127.0.0.1:$(sed -nE 's/.* port ([0-9]+).*/\1/p' port) assert_names_and_lines
}
