#!/usr/bin/env bats
# make install and uninstall, and the bash completion that they install.
load ../e2e/lib/install

make_here() {
    make -s -C "$ROOT" --old-file=all BUILD="$KPROF_BUILD" "$@"
}

setup_file() {
    make_here install PREFIX="$BATS_FILE_TMPDIR/prefix"
}

# completions WORD...: what is offered for the last word.
completions() {
    PATH=$BATS_FILE_TMPDIR/prefix/bin:$PATH bash -c '
        source "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _kprof "$1"
        echo "${COMPREPLY[*]}"' "$BATS_FILE_TMPDIR/prefix/share/bash-completion/completions/$1" "$@"
}

@test "DESTDIR stages everything, readable by all, and uninstall removes just that" {
    mkdir -p 'a stage/opt/kprof/bin'
    touch 'a stage/opt/kprof/bin/other'
    chmod -R a+rX 'a stage'
    (umask 077 && make_here install DESTDIR="$PWD/a stage" PREFIX=/opt/kprof LIBDIR=/opt/kprof/lib64)
    assert_equal "$(find 'a stage' ! -perm -444 -o -xtype l)" ""
    assert_equal "$(PKG_CONFIG_PATH='a stage/opt/kprof/lib64/pkgconfig' \
        pkg-config --variable=libdir krecord)" /opt/kprof/lib64
    make_here uninstall DESTDIR="$PWD/a stage" PREFIX=/opt/kprof LIBDIR=/opt/kprof/lib64
    assert_equal "$(find 'a stage/opt/kprof/'* ! -type d -o -name kprof)" 'a stage/opt/kprof/bin/other'
}

@test "nothing is installed where it would shadow gperftools" {
    cd "$BATS_FILE_TMPDIR/prefix"
    assert_equal "$(find . -name '*profiler*' ! -path '*/kprof/*')" ""
}

@test "the manual pages format without a warning" {
    for page in "$BATS_FILE_TMPDIR"/prefix/share/man/man?/*; do
        assert_equal "$(man --warnings -l "$page" 2>&1 >/dev/null)" ""
    done
}

@test "completion offers views, options and their choices" {
    assert_equal "$(completions kreport hot)" hotspots
    assert_equal "$(completions kreport -i file hot)" hotspots
    assert_equal "$(completions kannotate call)" callgraph
    assert_equal "$(completions kreport tree --calle)" --callers
    assert_equal "$(completions kreport --format js)" json
    assert_equal "$(completions kreport hotspots --by mod)" module
    assert_equal "$(completions kreport locks --by si)" site
    assert_equal "$(completions kreport io --by dev)" device
    assert_equal "$(completions kreport top --wind)" --window
    assert_equal "$(completions kreport tree --weight io-)" io-bytes
    assert_equal "$(completions krecord --pau)" --paused
    assert_equal "$(completions krecord --load)" --load-test
    assert_equal "$(completions krecord --locks = ex)" exact
}

@test "completion leaves the recorded command's words to that command" {
    assert_equal "$(completions krecord --locks -F 99 kannotat)" kannotate
    assert_equal "$(completions krecord -- kannotat)" kannotate
    assert_equal "$(completions krecord ls --pau)" ""
}

@test "the tutorials are installed, with their programs" {
    for directory in tutorials examples; do
        diff -r "$ROOT/docs/$directory" "$BATS_FILE_TMPDIR/prefix/share/doc/kprof/docs/$directory"
    done
}
