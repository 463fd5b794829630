#!/usr/bin/env bats
# Lost packets, against counts that the workload, nftables or tc know.
# shellcheck disable=SC2154 # make_network sets $here and $there, and background $pid
load lib/common
load lib/advice
load lib/network

setup_file() {
    need_sampling
    compile "$BATS_FILE_TMPDIR/lose" lose_packets.c
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    LOSE=$BATS_FILE_TMPDIR/lose
    make_network here
}

need_drop_reasons() {
    need_bpf
    need_linux 6.2 "which gives these reasons for drops"
}

record() {
    "${here[@]}" krecord -q --io --embed names -- "$LOSE" "$@"
}

# lost REASON [KREPORT_ARGUMENT...]: by the program's own sockets.
lost() {
    REASON=$1 query '[.rows[] | select(.reason == env.REASON and .pid).count] | add // 0' drops "${@:2}"
}

assert_silent() {
    assert_equal "$(query '[.rows[] | select(.view == "drops")] | length' advice)" 0
}

has_count() {
    [[ -s krecord.data && $(lost "$1" 2>/dev/null) == "$2" ]]
}

is_watching() {
    [[ -s krecord.data ]] && kreport drops >/dev/null 2>&1
}

# attach_to SCENE COUNT: the scene's sockets are open before krecord comes, and stay so afterwards.
attach_to() {
    background "${here[@]}" env HOLD=step "$LOSE" "$1" 127.0.0.1 "$2" >said
    wait_until test -e step.open
    background krecord -q --io --embed names -p "$pid"
    wait_until is_watching
    touch step.go
    wait_until test -e step.done
}

finish_recording() {
    kill -INT "$pid"
    wait "$pid"
}

@test "a full receive buffer, over IPv4 and IPv6; a larger one mends it" {
    need_drop_reasons
    for address in 127.0.0.1 ::1; do
        [[ $address != ::1 || -e /proc/net/if_inet6 ]] || continue
        missing=$(record burst "$address" 60)
        assert_between "$missing" 40 59
        assert_equal "$(lost SOCKET_RCVBUFF)" "$missing"
        assert_equal "$(query '.rows[0] | "\(.local) \(.peer) \(.protocol) \(.device) \(.process)"' drops)" \
            "${address/::1/[::1]}:7000 $address udp lo lose"
    done
    assert_contains "$(query '.rows[0].where' drops)" udp
    assert_advice packet-drops
    assert_contains "$(field .suggestion)" SO_RCVBUF
    assert_lacks "$(lz4 -dc krecord.data | tr -d '\0')" "the contents of a packet"
    assert_equal "$(record burst 127.0.0.1 60 mended)" 0
    assert_equal "$(query .dropped drops)" 0
    assert_silent
}

@test "a firewall's drops, on the way in and on the way out" {
    need_drop_reasons
    add_filter input "udp dport 7000 numgen inc mod 4 0 drop" "${here[@]}"
    assert_equal "$(record burst 127.0.0.1 60 mended)" 15
    assert_equal "$(lost NETFILTER_DROP)" 15
    add_filter output "udp dport 7000 drop" "${here[@]}"
    record send 127.0.0.1 33
    assert_equal "$(lost NETFILTER_DROP)" 33
    assert_advice packet-drops
    assert_contains "$(field .finding)" firewall
}

# A client may try again on a slow machine, so the kernel's counter says how many were refused.
overflows() {
    "${here[@]}" nstat -asz TcpExtListenOverflows | awk '/Listen/ {print $2}'
}

@test "a full listen queue; a longer one mends it" {
    need_drop_reasons
    record rush 127.0.0.1 43
    assert_between "$(overflows)" 40 80
    assert_equal "$(lost TCP_LISTEN_OVERFLOW)" "$(overflows)"
    assert_advice packet-drops
    assert_contains "$(field .evidence)" "Its backlog is 2."
    record rush 127.0.0.1 43 mended
    assert_equal "$(query .dropped drops)" 0
    assert_silent
}

# On a busy machine even a sound link makes TCP send again. The socket's own count tells.
uploads_cleanly() {
    [[ $(record upload 10.9.0.2 800) == 0 ]]
}

@test "retransmissions are those that the socket counts, when the peer's firewall drops" {
    need_drop_reasons
    make_link
    "${here[@]}" ip link set near gso_max_segs 1
    add_filter input "tcp dport 7000 ip length gt 500 numgen inc mod 20 9 drop" "${there[@]}"
    background "${there[@]}" "$LOSE" sink 10.9.0.2 1000
    wait_until is_listening 7000 "${there[@]}"
    resent=$(record upload 10.9.0.2 1500)
    assert_between "$resent" 40 2000
    assert_equal "$(lost TCP_RETRANSMIT)" "$resent"
    assert_equal "$(query '"\(.dropped) \(.rows[0].peer)"' drops)" "0 10.9.0.2:7000"
    assert_advice retransmissions
    "${there[@]}" nft delete table inet test
    wait_until uploads_cleanly
    assert_silent
}

@test "a full queue of the outgoing device" {
    need_drop_reasons
    make_link
    "${here[@]}" ip neighbour add 10.9.0.2 lladdr 02:00:00:00:00:01 dev near
    shape_link rate 8kbit burst 4k limit 8k
    record send 10.9.0.2 100
    assert_between "$(query '[.rows[] | select(.cause == "send-queue" and .pid).count] | add' drops)" 80 95
}

@test "sockets from before attaching are the program's, and its neighbour's are not" {
    need_drop_reasons
    attach_to burst 60
    "${here[@]}" "$LOSE" burst 127.0.0.2 30 >neighbour
    finish_recording
    assert_equal "$(query '"\(.dropped) \(.elsewhere)"' drops)" "$(<said) $(<neighbour)"
    assert_equal "$(query '[.rows[] | select(.pid | not) | .local, .peer] | unique' drops | xargs)" "[ null ]"
    assert_equal "$(query .elsewhere drops --comm lose)" 0
}

@test "another namespace's drops are not recorded" {
    make_network there
    attach_to burst 0
    "${there[@]}" "$LOSE" burst 127.0.0.1 30
    finish_recording
    assert_equal "$(query '.rows | length' drops)" 0
}

@test "without BPF, /proc ties a full UDP buffer to its socket" {
    KPROF_NO_BPF=1 attach_to burst 60
    finish_recording
    assert_equal "$(query '"\(.source) \(.dropped) \(.elsewhere) \(.retransmitted)"' drops)" "counters $(<said) 0 null"
    assert_equal "$(query '.rows[0].local' drops)" 127.0.0.1:7000
    assert_advice packet-drops
}

@test "an ordinary user gets the namespace's counters, and is told what they lack" {
    enter_user_directory
    cp "$LOSE" .
    "${here[@]}" bash -c "$(declare -f as_user); as_user krecord -q --io --embed names -- ./lose rush 127.0.0.1 43"
    assert_equal "$(query '.rows[] | select(.reason == "TCP_LISTEN_OVERFLOW") | "\(.where) \(.count) \(.pid)"' drops)" \
        "TcpExtListenDrops $(overflows) null"
    assert_contains "$(kreport drops)" "do not show what a firewall drops"
    assert_contains "$(query '.not_checked[].rule' advice)" retransmissions
}
