#!/usr/bin/env bats
# Names come from the file that was mapped, whatever its path holds by now.
# shellcheck disable=SC2154 # background sets $pid
load lib/common
load lib/stacks

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile_namesakes
}

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
    BUILT=$BATS_FILE_TMPDIR
}

need_namespaces() {
    need_root
    unshare --mount --pid --fork true || skip "needs mount and pid namespaces"
}

assert_only_alpha() {
    assert_stacks ';run;alpha' 85
    assert_stacks omega 0 0
}

@test "a program replaced while it runs keeps its own names" {
    cp "$BUILT/alpha" program
    background ./program 60000 running
    wait_until test -e running
    rm program
    cp "$BUILT/omega" program
    krecord -d 0.5 -p "$pid"
    assert_only_alpha
}

@test "an ordinary user gets the names of a deleted program too" {
    enter_user_directory
    cp "$BUILT/alpha" "$BUILT/omega" .
    # shellcheck disable=SC2016 # for the inner shell
    as_user sh -c 'cp alpha program; ./program 30000 running & trap "kill $!" EXIT
        until [ -e running ]; do sleep 0.05; done
        rm program; cp omega program; krecord -d 0.5 -p $!'
    assert_only_alpha
}

@test "a replaced library has its own names, or for an ordinary user none, but never the new one's" {
    enter_user_directory
    cp "$BUILT/alpha.so" "$BUILT/omega.so" "$BUILT/loader" .
    # shellcheck disable=SC2016 # for the inner shell
    local script='cp alpha.so library.so; ./loader keep 30000 ./library.so >running & trap "kill $!" EXIT
        until [ -s running ]; do sleep 0.05; done
        rm library.so; cp omega.so library.so; ./krecord -d 0.5 -p $!; rm library.so running'
    as_user sh -c "$script"
    assert_stacks omega 0 0
    assert_between "$(query '.rows[] | select(.module | test("library")) | .self_pct' hotspots --by module)" 80 100
    need_root
    sh -c "$script"
    assert_only_alpha
}

@test "a program rebuilt after the recording keeps the recorded names" {
    cp "$BUILT/alpha" program
    krecord -- ./program 200
    cp "$BUILT/omega" program
    assert_only_alpha
}

@test "two builds that ran under one path each keep their names" {
    krecord -- sh -c "cp '$BUILT/alpha' program; ./program 300; rm program; cp '$BUILT/omega' program; ./program 300"
    assert_stacks ';run;alpha' 35 65
    assert_stacks ';run;omega' 35 65
}

@test "a program overwritten in place does not lend its names to the one before" {
    krecord -- sh -c "cp '$BUILT/alpha' program; ./program 300; cp '$BUILT/omega' program; ./program 300"
    assert_stacks ';run;omega' 35 65
}

@test "a library that is truncated while it is recorded harms nothing" {
    cp "$BUILT/alpha.so" library.so
    krecord -- sh -c "'$BUILT/loader' close 200 ./library.so; : >library.so; '$BUILT/omega' 200"
    assert_stacks ';run;omega' 35 65
}

@test "each sample takes the library that was at its address at the time" {
    krecord -- "$BUILT/loader" close 200 "$BUILT/alpha.so" "$BUILT/omega.so" "$BUILT/alpha.so" >addresses
    assert_equal "$(sort -u addresses | wc -l)" 1
    assert_stacks 'main;run;alpha' 58 75
    assert_stacks 'main;run;omega' 25 42
}

@test "a child that does not exec has its parent's mappings of that moment" {
    krecord -- "$BUILT/loader" fork 200 "$BUILT/alpha.so" "$BUILT/omega.so"
    assert_stacks 'main;run;alpha' 40 60
    assert_stacks 'main;run;omega' 40 60
}

# A script that puts alpha where the host has omega, and runs it with these arguments.
contained() {
    mkdir -p app
    cp "$BUILT/omega" app/program
    echo "mount -t tmpfs none app && cp '$BUILT/alpha' app/program && exec app/program $*"
}

@test "a container's program is named from the container's file, also after it has gone" {
    need_namespaces
    krecord -- unshare --mount --pid --fork sh -c "$(contained 300)"
    assert_only_alpha
}

@test "a running container can be attached to" {
    need_namespaces
    background unshare --mount --pid --kill-child sh -c "$(contained 60000 running)"
    wait_until test -e running
    krecord -d 0.5 -p "$(pgrep -P "$pid")"
    assert_only_alpha
}

@test "programs on overlayfs are named, from the lower layer and copied up" {
    need_namespaces
    mkdir layers merged
    local overlay="mount -t tmpfs none layers && mkdir layers/lower layers/upper layers/work &&
        cp '$BUILT/alpha' '$BUILT/omega' layers/lower &&
        mount -t overlay none -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work merged"
    unshare --mount sh -c "$overlay" || skip "needs overlayfs"
    krecord -- unshare --mount sh -c "$overlay && chmod 700 merged/omega && merged/alpha 200 && merged/omega 200"
    assert_stacks ';run;alpha' 35 65
    assert_stacks ';run;omega' 35 65
}

@test "a program in a chroot is named" {
    need_root
    mkdir jail
    compile jail/program namesake.c -DHOT=alpha -static
    krecord -- chroot jail /program 300
    assert_only_alpha
}
