# What the capture through BPF must show of wait_causes.c, here and in the aarch64 guest alike. The
# checks read facts.json, and what the workload printed from truth.json.

# shellcheck source=tests/e2e/lib/wait-facts.bash
source "$ROOT/tests/e2e/lib/wait-facts.bash"

# assert_near VALUE FIELD: within 5% of that field of truth.json, which is a time or a pair of bounds.
assert_near() {
    assert_between "$1" "$(jq "[.$2] | flatten | first * 0.95" truth.json)" \
        "$(jq "[.$2] | flatten | last * 1.05" truth.json)"
}

# main_waker FUNCTION FILTER: the filter's value for the wakers of most of the function's waiting.
main_waker() {
    fact "under(\"$1\") | map(.wakers[]) | most($2)"
}

# check_timer [by-length]: without BPF a timeout is told by the length of the sleep, and a thread
# that is held up between setting its timer and leaving the CPU sleeps less than that. Only such
# a sleep may be judged otherwise.
check_timer() {
    local least=40
    [[ -z ${1:-} ]] || least=37
    local polls='under("await_timer") | map(select(.syscall // "" | test("^p?poll$")))'
    assert_equal "$(fact "$polls | total(.count)")" 40
    assert_between "$(fact "$polls"' | map(select(.timeout == "expired" and .wakers[0].kind == "timer")) |
        total(.count)')" $least 40
    assert_equal "$(fact "$polls"' | map(select(.wait_ns >= .count * 5e6 and
        (.timeout != "expired" or .wakers[0].kind != "timer"))) | length')" 0
    assert_near "$(fact '.waits | map(select(.stack | has_frame("await_timer"))) | total(.wait_ns)')" wait_ns
}

check_network() {
    assert_equal "$(main_waker await_bytes '"\(.kind) \(.pid) \(.stack)"')" "network 0 "
}

check_child() {
    assert_equal "$(main_waker await_bytes '"\(.kind) \(.stack | has_frame("send_bytes"))"')" "thread true"
    assert_equal "$(main_waker await_child '"\(.kind) \(.pid)"')" "thread $(fact 'under("send_bytes")[0].pid')"
}

# assert_all_sleeps COUNT: it is the kernel's own. A thread that is woken in the middle of its switch
# may look preempted, which is rare. A batch has up to 90.
assert_all_sleeps() {
    local slept
    slept=$(jq -s 'map(.sleeps) | add' truth.json)
    ((slept > 1000)) && assert_between "$1" $((slept - 10)) "$slept"
}

check_rally() {
    assert_all_sleeps "$(fact 'under("await_ball") | total(.count)')"
    assert_equal "$(main_waker await_ball '"\(.kind) \(.stack | has_frame("return_balls"))"')" "thread true"
    assert_between "$(fact '((.spans | total(.running_ns)) + (.waits | total(.wait_ns))) /
        (.spans | total(.to_ns - .from_ns))')" 0.99 1.01
}

check_wrapper() {
    local caller
    local -A waker=([ask_often]=answer_soon [ask_seldom]=answer_late)
    for caller in ask_often ask_seldom; do
        assert_near "$(fact "under(\"$caller\") | total(.wait_ns)")" $caller
        assert_equal "$(fact "under(\"$caller\")"' | [.[].wakers[].stack | scan("answer_[a-z]+")] | unique | join(" ")')" \
            "${waker[$caller]}"
    done
}
