# The recipe of docs/continuous.md, against a server of its own on loopback.
# shellcheck disable=SC2154

load ../e2e/lib/common

PATH=$ROOT/scripts/service:$PATH:/usr/sbin

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile split split.c
    compile service service.c
    compile markup markup_names.c
    local port
    port=$(free_port)
    cat >server.xml <<EOF
<yandex>
  <listen_host>127.0.0.1</listen_host><tcp_port>$port</tcp_port>
  <path>$PWD/data/</path><mark_cache_size>16000000</mark_cache_size>
  <logger><console>1</console><level>warning</level></logger>
  <users_config>server.xml</users_config>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
  </default></users>
</yandex>
EOF
    echo "<config><host>127.0.0.1</host><port>$port</port></config>" >client.xml
    export KPROF_CLICKHOUSE_CONFIG=$PWD/client.xml
    clickhouse-server --config-file=server.xml >server.log 2>&1 3>&- &
    echo $! >server.pid
    wait_until clickhouse-client --config-file=client.xml --query 'SELECT 1' 2>/dev/null || fail "$(<server.log)"
}

teardown_file() {
    kill -KILL "$(<"$BATS_FILE_TMPDIR/server.pid")"
}

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/{split,service,markup} .
    export KPROF_CLICKHOUSE_TABLE=stacks_$BATS_TEST_NUMBER
    kprof-clickhouse create
}

@test "what --on-file loads comes back as the stacks of the files, once however often it is loaded" {
    krecord -q -o d --rotate 500ms --on-file kprof-clickhouse --embed names \
        sh -c './split 40; sleep 0.6; ./split 40'
    assert_equal "$(kprof-clickhouse query | sort)" "$(kreport folded -i d | sort)"
    local files=(d/*)
    ((${#files[@]} > 1))
    kprof-clickhouse "${files[0]}"
    assert_equal "$(kprof-clickhouse query --host "$(uname -n)" | sort)" "$(kreport folded -i d | sort)"
    kprof-clickhouse query --from '1 hour ago' --target split | kreport flamegraph -i - -o fleet.svg
    grep -q '>hot<' fleet.svg
}

@test "two stretches of time can be compared" {
    krecord -q -o before --on-file kprof-clickhouse --embed names ./split 50
    sleep 1
    local middle
    middle=$(date -Is)
    krecord -q -o after --on-file kprof-clickhouse --embed names ./split 250
    kprof-clickhouse query --to "$middle" >before.folded
    kprof-clickhouse query --from "$middle" >after.folded
    assert_equal "$(sort before.folded)" "$(kreport folded -i before | sort)"
    assert_equal "$(sort after.folded)" "$(kreport folded -i after | sort)"
    assert_equal "$(query '.rows[0].function' diff before.folded after.folded)" hot
}

@test "waits come back in microseconds" {
    krecord -q --locks=exact --on-file kprof-clickhouse --embed names ./service blocked 200 >waited
    assert_between "$(kprof-clickhouse query --weight lock | awk '/await_ledger/ { print $NF }')" \
        "$(<waited) / 1100" "$(<waited) / 900"
}

@test "names and filters stay text" {
    local odd=$'it\'s\t\\ "odd"); DROP TABLE x; --'
    mv markup "$odd"
    krecord -q -o "$odd.data" --on-file kprof-clickhouse "./$odd"
    assert_equal "$(kprof-clickhouse query --target 'DROP TABLE x; --' | sort)" "$(kreport folded -i "$odd.data" | sort)"
    run -3 kprof-clickhouse query --host "' OR 1 OR ''='"
    run -2 kprof-clickhouse query --from never
}

@test "a server that is down is reported, and the file stays" {
    echo "<config><host>127.0.0.1</host><port>$(free_port)</port></config>" >down.xml
    KPROF_CLICKHOUSE_CONFIG=$PWD/down.xml run -0 krecord -q --on-file kprof-clickhouse --embed names ./split 50
    assert_contains "$output" "kprof-clickhouse failed for krecord.data"
    kprof-clickhouse krecord.data
    assert_equal "$(kprof-clickhouse query | sort)" "$(kreport folded | sort)"
}
