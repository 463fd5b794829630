#!/usr/bin/env bats
# The package's unit under systemd, in the machine that `make test-service` boots.
# shellcheck disable=SC2016
load ../../e2e/lib/continuous

FILES=/var/lib/krecord/my-db
OVERRIDES=/run/systemd/system/krecord@my-db.service.d

setup_file() {
    dpkg-deb --extract /opt/kprof.deb /
    # As a database would run: as a user of its own, and with mounts of its own.
    cat >/etc/systemd/system/my-db.service <<'END'
[Service]
ExecStart=/opt/service idle
User=65534
WorkingDirectory=/run/work
PrivateTmp=yes
END
    install -d -m 777 /run/work
    systemctl daemon-reload
}

setup() {
    cd /run/work || return
    rm -rf ./* "$FILES" "$OVERRIDES"
    systemctl daemon-reload
    since=@$EPOCHREALTIME
}

teardown() {
    systemctl stop krecord@my-db my-db
    journal
    finish_test
}

journal() {
    journalctl --sync
    journalctl --quiet --output cat --since "$since" --unit krecord@my-db
}

has_said() {
    [[ $(journal) == *"$1"* ]]
}

# configure ASSIGNMENT...: what `systemctl edit` would do.
configure() {
    mkdir "$OVERRIDES"
    { echo '[Service]' && printf 'Environment="%s"\n' "$@"; } >"$OVERRIDES/override.conf"
    systemctl daemon-reload
}

property() {
    systemctl show --value --property "$1" krecord@my-db
}

restart_database() {
    rm -f ready
    systemctl restart my-db
    wait_until test -e ready
    target=$(systemctl show --value --property MainPID my-db)
}

is_recording() {
    [[ -n $(find "$FILES" -name '*.part' -size +0) ]]
}

# The database may have been found only after its work, which is then given again.
serves() {
    touch burn
    sleep 1
    has_served 10 -i "$FILES" --pid "$target"
}

names_kernel_code() {
    touch grow
    sleep 1
    [[ $(kreport folded -i "$FILES") == *vm_mmap_pgoff* ]]
}

assert_stops_cleanly() {
    systemctl stop krecord@my-db
    assert_equal "$(property Result) $(property ActiveState)" "success inactive"
}

@test "as shipped, it records a service through the restarts of both, with names, lines and BPF" {
    restart_database
    systemctl enable --now krecord@my-db
    test -L /etc/systemd/system/multi-user.target.wants/krecord@my-db.service
    wait_until is_recording
    wait_until serves
    wait_until names_kernel_code
    grep -q '^prog_id' /proc/"$(property MainPID)"/fdinfo/*
    restart_database
    wait_until serves
    assert_equal "$(property NRestarts)" 0
    systemctl restart krecord@my-db
    has_files 1 "$FILES"
    wait_until is_recording
    assert_stops_cleanly
    assert_equal "$(stat -c '%a %U' "$FILES" "$FILES"/*.data | xargs)" "700 root 600 root 600 root"
    assert_equal "$(query .recording.complete -i "$FILES")" true
    grep -Eq '_start;__libc_start_main;.*main;.*serve' <(kreport folded -i "$FILES")
    assert_contains "$(kreport hotspots --by line -i "$FILES")" service.c:
}

@test "it waits for a service that is down, and can be stopped meanwhile" {
    systemctl start krecord@my-db
    wait_until has_said "Waiting for one"
    assert_stops_cleanly
    systemctl start krecord@my-db
    restart_database
    wait_until serves
}

@test "--on-file gets every file, the last one too" {
    printf '%s\n' '#!/bin/sh' 'kreport info -i "$1" >/dev/null && echo "$1" >>/run/work/loaded' >/usr/local/bin/load
    chmod +x /usr/local/bin/load
    configure 'KRECORD_OPTIONS=-F 99 --rotate 2s --embed names --on-file load'
    restart_database
    systemctl start krecord@my-db
    wait_until has_files 2 "$FILES"
    assert_stops_cleanly
    assert_equal "$(<loaded)" "$(printf '%s\n' "$FILES"/*)"
}

stalls() {
    touch stall
    sleep 1
    has_files 1 "$FILES"
}

@test "as a flight recorder by name, it traces waits with BPF and writes at a trigger" {
    configure 'KRECORD_TARGET=--name ^service$' 'KRECORD_OPTIONS=--locks --keep 1m --trigger wait>100ms --trigger cpu>900%%'
    printf '%s\n' '[Service]' 'ExecStartPre=/usr/bin/krecord --check' >"$OVERRIDES/check.conf"
    systemctl daemon-reload
    restart_database
    systemctl start krecord@my-db
    wait_until stalls
    assert_equal "$(journal | grep -Ec '^(waits|tasks) by BPF +yes')" 2
    assert_stops_cleanly
    assert_contains "$(kreport folded --weight wait -i "$FILES")" await_ledger
}

@test "it comes back after a kill, and what it had written stays" {
    restart_database
    systemctl start krecord@my-db
    wait_until serves
    local part=("$FILES"/*.part)
    systemctl kill --signal KILL krecord@my-db
    wait_until has_said "Scheduled restart"
    restart_database
    wait_until serves
    has_served 10 -i "${part[0]}"
}
