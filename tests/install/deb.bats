#!/usr/bin/env bats
# The Debian package, installed by dpkg into a root directory of its own.
load ../e2e/lib/install

setup_file() {
    command -v dpkg >/dev/null || skip "needs dpkg"
    cd "$BATS_FILE_TMPDIR" || return
    # The copy borrows what is built already, and is gone before anything is installed.
    unpack_source checkout
    mkdir checkout/build
    find "$KPROF_BUILD" -maxdepth 1 \( -name 'k*' -o -name 'lib*.so*' \) ! -name 'kprof*' \
        -exec cp -P {} checkout/build \;
    make -s -C checkout --old-file=all deb
    mv checkout/build/kprof_*.deb kprof.deb
    rm -r checkout
}

private_dpkg() {
    PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD/root" --log=/dev/null --force-not-root \
        --force-depends "$@"
}

@test "apt can satisfy the package's dependencies" {
    assert_contains "$(dpkg-deb -f "$BATS_FILE_TMPDIR/kprof.deb" Depends)" libdw1
    run -0 apt-get --simulate --no-install-recommends install "$BATS_FILE_TMPDIR/kprof.deb"
    assert_contains "$output" kprof
}

@test "the package installs, works, and is removed without a trace" {
    mkdir -p root/var/lib/dpkg
    private_dpkg --install "$BATS_FILE_TMPDIR/kprof.deb"
    check_installation "$PWD/root/usr"
    local unit=root/usr/lib/systemd/system/krecord@.service
    grep -q '^ExecStart="/usr/bin/krecord" ' "$unit"
    root/usr/bin/kprof-clickhouse --help
    private_dpkg --purge kprof
    [[ ! -e root/usr ]]
}
