#!/usr/bin/env bats
# What goes into the HTML report. How it behaves in a browser is tested in tests/browser.
# shellcheck disable=SC2154 # bats sets $stderr
load lib/common
load lib/html

SECRET=only_in_the_source

# build_own_copy: ./program, from source/program.c, whose hot line has the secret.
build_own_copy() {
    need_sampling
    mkdir source
    printf '#include "tests/workloads/burn.h"\nint main(void)\n{\n    BURN_MS(80); /* %s */\n}\n' \
        $SECRET >source/program.c
    gcc -O2 -g -I"$ROOT" -o program "$PWD/source/program.c"
}

secrets_in_report() {
    kreport html "$@" -o report.html || return
    grep -c $SECRET report.html || true
}

@test "source is included while its hash matches, and not once it has changed" {
    build_own_copy
    krecord ./program
    assert_equal "$(secrets_in_report)" 1
    assert_equal "$(secrets_in_report --listings 0)" 0
    echo '/* edited */' >>source/program.c
    assert_equal "$(secrets_in_report)" 0
    assert_contains "$(<report.html)" "has changed since the recording"
}

@test "a file without a hash is included only from under --source" {
    build_own_copy
    mv source hidden
    krecord ./program
    mv hidden source
    mkdir elsewhere
    ln -s ../source/program.c elsewhere/
    assert_contains "$(kannotate source main 2>/dev/null)" $SECRET
    assert_equal "$(secrets_in_report)" 0
    assert_equal "$(secrets_in_report --source-map "$PWD=$PWD")" 0
    assert_equal "$(secrets_in_report --source elsewhere)" 0
    assert_equal "$(secrets_in_report --source source)" 1
}

@test "no name, source line or title is written as markup" {
    need_sampling
    compile_markup_names
    krecord --locks=exact ./markup_names
    kreport html --title "$MARKUP_FUNCTION@DATA@" -o report.html
    assert_contains "$(<report.html)" 'onerror=alert(2)'
    assert_equal "$(grep -c '<img' report.html)" 0
    assert_equal "$(grep -o '</script' report.html | wc -l)" 2
    assert_equal "$(grep -o '</template' report.html | wc -l)" "$(grep -o '<template id' report.html | wc -l)"
}

@test "without Graphviz the report is still written, with a warning" {
    build_own_copy
    krecord ./program
    run -0 --separate-stderr without_graphviz kreport html -o report.html
    assert_contains "$stderr" "Install the package graphviz"
    assert_contains "$(<report.html)" '<template id="stack-tree"'
    assert_lacks "$(<report.html)" '<template id="call-graph"'
}

@test "filters that leave nothing, and a bad option, write no file" {
    build_own_copy
    krecord ./program
    run -3 kreport html --comm nobody -o report.html
    run -2 kreport html --source-map nonsense -o report.html
    [[ ! -e report.html ]] || fail "a report was written"
}
