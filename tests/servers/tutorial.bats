# The commands of docs/tutorials/hot-row.md, and what the page says that they show.
load ../e2e/lib/common
load ../e2e/lib/advice

@test "a hot row in MariaDB" {
    command -v dot >/dev/null || skip "needs Graphviz"
    need_lock_tracing
    follow_tutorial hot-row
    query '.rows[0]' locks --by group -i before.data >first
    assert_equal "$(jq -r '"\(.kind) \(.role)"' first)" 'cond contention'
    assert_contains "$(jq -r '.waiters[0].stack[]' first)" ha_index_read_map
    assert_contains "$(jq -r '.holders[0].stack[]' first)" ha_commit_trans
    assert_equal "$(kannotate waitgraph --by edge --format json -i before.data |
        jq -r '.rows | map(select(.role != "idle")) | max_by(.wait_ns) |
            "\(.role) \(.waiter == .waker)"')" 'contention true'
    assert_between "$(query '[0, (.rows[] | select(any(.waiters[0].stack[]?; contains("ha_index_read_map"))).wait_ns)]
        | add' locks --by group -i after.data)" 0 "$(jq '.wait_ns / 4' first)"
}
