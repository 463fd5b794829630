# Queries of the waits that krecord.data stores, before any reader has judged them.
# shellcheck disable=SC2016 # jq has variables of its own

read_facts() {
    /usr/bin/python3 "$ROOT/tests/e2e/lib/wait_facts.py" krecord.data >facts.json
}

# fact FILTER, where under(F) gives the sleeps under that function.
fact() {
    "$JQ" -r 'def has_frame($name): split(";") | index($name) != null;
        def under($name): [.waits[] | select(.reason != "runqueue" and (.stack | has_frame($name)))];
        def total(f): map(f) | add;
        def most(f): group_by(f) | max_by(total(.wait_ns))[0] | f;
        '"$1" facts.json
}
