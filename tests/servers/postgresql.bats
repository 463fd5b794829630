# PostgreSQL, whose processes await row locks, clients and work alike in one epoll_wait.
# shellcheck disable=SC2154 # background sets $pid
load ../e2e/lib/common

# It refuses to run as root.
start_server() {
    local programs=(/usr/lib/postgresql/*/bin)
    PATH=${programs[-1]}:$PATH
    enter_user_directory
    export PGHOST=$PWD PGUSER=tester PGDATABASE=postgres
    local drop=()
    ((EUID)) || drop=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    "${drop[@]}" initdb --no-sync --auth=trust --username=tester data >install.log
    background "${drop[@]}" postgres -D data -k "$PWD" -c listen_addresses= 2>log
    server=$pid
    wait_until pg_isready --quiet
}

has_clients() {
    [[ $(psql -XAtc "select count(*) from pg_stat_activity where application_name = 'pgbench'") == 8 ]]
}

# contended_share FUNCTION: the share of its time that is contention.
contended_share() {
    NAME=$1 query '[.rows[] | select(.reason != "runqueue" and (.stack | index(env.NAME)))] |
        (map(select(.role == "contention").wait_ns) | add // 0) / (map(.wait_ns) | add)' waits
}

@test "PostgreSQL's row locks are contention, and waiting for the client is not" {
    need_lock_tracing
    start_server
    pgbench --initialize --scale=1 2>bench.log
    background pgbench --no-vacuum --client=8 --time=60 >bench.log 2>&1
    wait_until has_clients
    krecord --locks -p "$server" --children -d 4
    kill -QUIT "$server" # unlike a kill, this frees its shared memory
    wait "$server" || true

    share=$(contended_share ProcSleep)
    assert_between "$share" 0.95 1
    share=$(contended_share secure_read)
    assert_between "$share" 0 0
    first=$(query '.rows[0] | "\(.role) \(.waiters[0].stack | index("ProcSleep") != null)"' locks --by group)
    assert_equal "$first" "contention true"
    roles=$(query '[.rows[] | select(.syscall == "epoll_wait" and (.stack | index("BackgroundWriterMain"))).role] | unique | join(" ")' waits)
    assert_equal "$roles" idle
}
