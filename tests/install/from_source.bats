#!/usr/bin/env bats
# Building from nothing but the tarball or a clone, and installing; the source is then removed.
load ../e2e/lib/install

install_and_remove() {
    make -s -C "$1" install PREFIX="$PWD/prefix"
    rm -rf "$1"
}

@test "from the tarball" {
    unpack_source source
    install_and_remove source
    check_installation "$PWD/prefix"
}

@test "from a clone of a git URL" {
    [[ -e $ROOT/.git ]] || skip "this is no git checkout"
    git clone -q "file://$ROOT" clone
    install_and_remove clone
    check_installation "$PWD/prefix"
}
