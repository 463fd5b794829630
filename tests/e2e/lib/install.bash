# For tests/install: copies of the source, and the checks that every installation must pass.

# shellcheck source=tests/e2e/lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

# Nothing may be found in the build directory.
PATH=${PATH#"$KPROF_BUILD:$KPROF_BUILD/tests/tools:"}

# unpack_source DIRECTORY: leaves the contents of `make dist` there.
unpack_source() {
    mkdir "$1"
    tar -xzf "$(make -s -C "$ROOT" dist BUILD="$BATS_FILE_TMPDIR")" -C "$1" --strip-components=1
}

# check_installation PREFIX: records, with exact locks and the heap too, reports, draws and links.
check_installation() {
    need_sampling
    PATH=$1/bin:$PATH
    assert_equal "$(type -P krecord)" "$1/bin/krecord"

    compile split split.c
    krecord -- ./split 300
    assert_between "$(of_function hot total_pct)" 60 90
    kannotate callgraph -o graph.svg
    assert_contains "$(<graph.svg)" hot

    compile one_wait one_wait.c
    krecord --locks=exact -- ./one_wait
    assert_equal "$(query '.rows[] | select(.lock == "the_lock") | .acquisitions' locks)" 2

    krecord --heap=exact -- ./one_wait
    assert_equal "$(query .source heap)" exact
    kreport html -o report.html
    assert_contains "$(<report.html)" one_wait

    # A staged pkg-config file names the final place, not the present one.
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --define-prefix \
        --cflags --libs krecord-gperftools)
    compile profiled gperftools_user.c "${flags[@]}" -Wl,-rpath,"$1/lib"
    PATH=/usr/bin:/bin ./profiled flush region.data
    assert_contains "$(query .recorder info -i region.data)" krecord
    assert_between "$(of_function inside total_pct -i region.data)" 90 100

    local page
    for page in "$ROOT"/docs/man/* krecord_stop.3; do
        man -M "$1/share/man" -w "${page##*/}"
    done
}
