# MariaDB, whose InnoDB is stripped and gives each waiter a condition variable of its own.
# shellcheck disable=SC2154 # background sets $pid
load ../e2e/lib/common

sql() {
    mariadb --no-defaults --socket="$PWD/socket" --user="$(id -un)" --skip-column-names -e "$1"
}

start_server() {
    local options=(--no-defaults --datadir="$PWD/data" --user="$(id -un)" --innodb-log-file-size=8M)
    PATH=$PATH:/usr/sbin
    mariadb-install-db "${options[@]}" --skip-test-db >install.log
    background mariadbd "${options[@]}" --socket="$PWD/socket" --skip-networking --log-error="$PWD/log"
    server=$pid
    wait_until sql 'create database sbtest' 2>/dev/null
}

bench() {
    sysbench oltp_write_only --mysql-socket="$PWD/socket" --mysql-user="$(id -un)" --table-size=20 \
        --threads=8 "$@" >bench.log
}

@test "MariaDB has no contention while idle, and under load its row locks lead as it counts them" {
    need_lock_tracing
    start_server
    bench prepare
    sleep 2 # for its purge and page cleaner to finish
    krecord --locks -p "$server" -d 2 -o idle.data
    contended=$(query '.wait_ns' locks -i idle.data)
    assert_between "$contended" 0 20000000
    run -0 kreport advice -i idle.data
    assert_contains "$output" "No advice"

    background krecord --locks -p "$server" 2>krecord.log
    wait_until grep -qi recording krecord.log
    bench --time=4 run
    kill -INT "$pid"
    wait "$pid"
    counted_ms=$(sql "show status like 'Innodb_row_lock_time'" | cut -f2)
    assert_between "$counted_ms" 2000 1e9
    # The server rounds each wait down to whole milliseconds, and on a fast machine they last two.
    dropped_ms=$(($(sql "show status like 'Innodb_row_lock_waits'" | cut -f2) / 2))

    first=$(query '.rows[0]' locks --by group)
    assert_equal "$(jq -r '"\(.kind) \(.role)"' <<<"$first")" "cond contention"
    assert_between "$(jq '.wait_ns / 1e6' <<<"$first")" \
        "($counted_ms + $dropped_ms) * 0.85" "($counted_ms + $dropped_ms) * 1.15"
    named=$(query '.rows[] | select(.rule == "long-critical-section").lock' advice)
    assert_equal "${named%%$'\n'*}" "$(jq -r .group <<<"$first")"
}

@test "--io has the bytes that MariaDB counts itself, and finds no fault with its commits" {
    need_bpf
    start_server
    bench prepare
    background krecord --io -p "$server" 2>krecord.log
    wait_until grep -qi recording krecord.log
    sql 'flush status; select repeat("x", 100000); show session status like "Bytes_sent"' >answers
    kill -INT "$pid"
    wait "$pid"
    # The greeting came before it began to count, and the last answer after it had counted.
    sent=$(sed -n 's/^Bytes_sent\t//p' answers)
    assert_between "$(query .write_bytes io --target socket)" "$sent" "$sent + 1000"

    background krecord --io -p "$server" 2>loaded.log
    wait_until grep -qi recording loaded.log
    bench --time=0 --events=1000 run
    kill -INT "$pid"
    wait "$pid"
    assert_between "$(query .sync_calls io --target ib_logfile0)" 100 1e9
    assert_equal "$(query '[.rows[].rule | select(test("writes$"))] | length' advice)" 0
}
