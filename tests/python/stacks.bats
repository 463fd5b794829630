#!/usr/bin/env bats
# Python's frames in CPU samples.
# shellcheck disable=SC2154 # background sets $pid
# shellcheck disable=SC2030,SC2031 # each test exports its own variables
load python

compile_c() {
    gcc -O2 -g -I"$(setting INCLUDEPY)" "$BATS_TEST_DIRNAME/extension.c" "$@"
}

@test "shares are those that the program measured, and a sleeper gets none that it did not use" {
    need_bpf
    scene 'shares 1.5' -F 4999
    assert_true_shares heavy light nap
    assert_equal "$(of_function heavy 'language + " " + .module + " " + .file')" "python [python] $SCENES"
    assert_whole 98
}

@test "callers that take turns within a millisecond are exact" {
    need_bpf
    scene 'callers 1' -F 4999
    assert_true_shares left right
    assert_stacks '<module>;callers;timed;(left|right);spin' 50
    assert_none '_PyEval_EvalFrameDefault.*;spin'
    assert_equal "$(warning python-callers-approximate)" ""
}

@test "without privilege the running function is right, and its callers are marked" {
    enter_user_directory
    # conda-forge's lie in our home, where another user may not look.
    runner=as_user
    as_user "$PYTHON" -c '' || runner="env"
    cp "$SCENES" .
    "$runner" env KPROF_NO_BPF=1 krecord -F 2999 -- "$PYTHON" scenes.py shares 1.5 >truth
    both=$(jq -n "$(of_function heavy self_samples) + $(of_function light self_samples)")
    truth=$(jq '100 * .heavy / (.heavy + .light)' truth)
    assert_between "$(jq -n "100 * $(of_function heavy self_samples) / $both")" "$truth - 3" "$truth + 3"
    assert_stacks '(^|;)(heavy|light)$' 60
    assert_stacks ';nap$' 0 3
    assert_some '<module>;shares;timed;heavy$'
    assert_contains "$(warning python-callers-approximate)" "callers are approximate"
    assert_between "$(query .recording.stitched_pct hotspots)" 30 100
}

@test "methods, generators, recursion, asyncio, threads and child processes have their callers" {
    need_bpf
    scene shapes
    assert_some '<module>;shapes;(Größe\.)?berechne;burn;spin'
    assert_some 'shapes;consume;produce;burn;spin'
    assert_between "$(kreport folded | awk -F ';descend' '/;<module>;shapes;descend.*;burn/ { print NF - 1 }' | sort -u)" 301 301
    assert_some 'shapes;run;.*_run_once;[^;]*_run;(.*;)?[^;]*serve;[^;]*step;burn'
    assert_some '_bootstrap_inner;(Thread\.)?run;(Größe\.)?berechne;burn'
    assert_some 'shapes;.*_launch;.*run;in_child;burn'
    assert_some 'spawn_main;.*run;in_child;burn'
    assert_whole 95
}

@test "C code and the kernel stand in their places, and the interpreter does when asked for" {
    need_bpf
    need_kernel_names
    compile_c -shared -fPIC -o extension.so
    export PYTHONPATH=$PWD
    scene through_c
    assert_stacks '<module>;through_c;c_between;called_back;burn;spin' 15
    assert_stacks '<module>;through_c;c_leaf' 15
    scene through_c --runtimes unfolded
    assert_stacks 'Py_BytesMain;.*;<module>;.*through_c;.*c_between;.*;called_back;.*burn;.*spin' 15
    scene through_c --runtimes none
    assert_none through_c
    assert_some 'c_between;.*_PyEval_EvalFrame'
    scene in_kernel
    assert_stacks '<module>;in_kernel;[^;]*read[^;]*;.*vfs_read' 20
}

@test "they do so without BPF too, and in the heap" {
    need_kernel_names
    compile_c -shared -fPIC -o extension.so
    export PYTHONPATH=$PWD KPROF_NO_BPF=1
    scene through_c
    assert_some '<module>;through_c;c_between;called_back;burn;spin'
    assert_none 'burn;.*c_between|c_between;.*through_c'
    scene in_kernel
    assert_some '<module>;in_kernel;[^;]*read[^;]*;.*vfs_read'
    assert_none 'vfs_read;.*in_kernel'
    scene allocate_through_c --heap-interval 16K
    assert_contains "$(kreport folded --weight alloc)" '<module>;allocate_through_c;c_between;drop 10'
}

@test "frame pointers, or no stacks at all, still give the functions" {
    need_bpf
    scene called_back --call-graph fp
    assert_stacks '<module>;called_back;burn;spin' 20
    scene called_back --call-graph none
    assert_stacks '^spin$' 20
}

@test "a function does not get the name of the freed one whose address it has" {
    need_bpf
    scene short_lived_code
    assert_none 'made_even_[0-9]+;odd|made_odd_[0-9]+;even|unknown Python'
    assert_between "$(query '[.rows[] | select(.function | test("^made_"))] | length' hotspots -n 0)" 30 40
}

@test "a running program is attached to, in a virtual environment and a container" {
    need_bpf
    unshare --pid --fork --mount --mount-proc true || skip "needs pid and mount namespaces"
    "$PYTHON" -m venv --without-pip --copies environment
    mkdir inside
    # shellcheck disable=SC2016 # for the inner shell
    background unshare --pid --fork --kill-child --mount --mount-proc sh -ec '
        mount -t tmpfs none inside; cp -a environment inside
        exec inside/environment/bin/python3 "$0" serve_for_ever' "$SCENES"
    wait_until test -e ready
    krecord -p "$(pgrep -P "$pid")" -d 1
    assert_stacks '<module>;serve_for_ever;callers' 99
}

@test "an interpreter in a library, or linked into another program, is read too" {
    need_bpf
    version=$(setting LDVERSION)
    export PYTHONHOME
    PYTHONHOME=$(setting prefix)
    library=$(setting LIBDIR)/libpython$version.so
    [[ -e $library ]] || skip "needs $library"
    compile_c -DEMBED -o shared "$library" -Wl,-rpath,"$(setting LIBDIR)",--allow-shlib-undefined
    programs=(shared)
    if [[ $PYTHON == /usr/bin/* ]]; then
        compile_c -DEMBED -o linked -fno-use-linker-plugin -Wl,-S -no-pie -rdynamic "${library%.so}.a" -lm -lz -lexpat
        programs+=(linked)
    fi
    for program in "${programs[@]}"; do
        krecord -- "./$program" "$SCENES" hog
        assert_stacks 'main;run_script[^;]*;(.*;)?<module>;hog;burn;spin' 20
    done
}

@test "a real program has whole stacks" {
    need_bpf
    krecord -F 2999 -- "$PYTHON" -m pydoc argparse decimal logging tarfile >/dev/null
    assert_whole 99
    assert_stacks 'run_module_as_main;_run_code;<module>;cli;' 20
}

@test "the trampolines of -X perf neither cut stacks nor show in them" {
    need_bpf
    need_python 3.12 "for -X perf"
    krecord -- "$PYTHON" -X perf "$SCENES" hog
    rm -f "/tmp/perf-$(query '.rows[0].pid' hotspots --by thread).map"
    assert_stacks '<module>;hog;burn;spin' 50
    assert_whole 90
}

@test "where Python's frames are not read, stacks pass through those trampolines and have their names" {
    need_python 3.12 "for -X perf"
    krecord --runtimes none --scope user -- "$PYTHON" -X perf "$SCENES" hog
    rm -f "/tmp/perf-$(query '.rows[0].pid' hotspots --by thread).map"
    assert_stacks '^_start;.*py::hog:.*py::burn:.*py::spin:' 50
    assert_whole 97
}

@test "lines are those that Python gives, and kannotate shows their source" {
    need_bpf
    "$PYTHON" "$BATS_TEST_DIRNAME/lines.py" | "$KPROF_BUILD/tests/tools/python_lines" >agreed
    assert_between "$(<agreed)" 3000 1e6
    scene called_back
    kannotate source spin --format json >annotated
    assert_equal "$(jq '.rows | max_by(.self_samples).line' annotated)" "$(line_marked 'the hot line')"
    assert_contains "$(kannotate source spin)" 'total += i * i'
    scene one_line
    assert_equal "$(query '.rows[] | select(.function | endswith("<lambda>")).line' hotspots --by line)" "$(line_marked 'all of it')"
}

@test "a version that is not known gets native stacks and a warning, and garbage gets no names" {
    need_sampling
    gcc -O2 -rdynamic -DVERSION=0x036300f0 -o future "$BATS_TEST_DIRNAME/impostor.c"
    krecord -- ./future
    assert_contains "$(warning python-unreadable)" "newer than 3.14"
    assert_stacks 'main;_PyEval_EvalFrameDefault' 50
    gcc -O2 -rdynamic -o garbled "$BATS_TEST_DIRNAME/impostor.c"
    for without_bpf in '' 1; do
        KPROF_NO_BPF=$without_bpf krecord --heap -- ./garbled
        assert_equal "$(query '[.rows[] | select(.language == "python")] | length' hotspots -n 0)" 0
        assert_stacks 'main;_PyEval_EvalFrameDefault' 50
    done
}
