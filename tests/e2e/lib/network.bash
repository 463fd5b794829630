# Network namespaces of the test's own, which end with it. No traffic leaves them.
# shellcheck disable=SC2154 # background sets $pid

# need_program NAME...
need_program() {
    local name
    for name; do
        type -P "$name" >/dev/null || skip "needs $name"
    done
}

has_own_network() {
    [[ $(readlink "/proc/$1/ns/net") != "$(readlink /proc/self/ns/net)" ]]
}

# make_network NAME: with only loopback. The array NAME is then the prefix of commands to run in it.
make_network() {
    local -n prefix=$1
    need_root
    need_program ip
    unshare --net true || skip "needs network namespaces"
    background unshare --net sleep 300
    wait_until has_own_network "$pid"
    prefix=(nsenter --net --target "$pid")
    "${prefix[@]}" ip link set lo up
}

# make_link: joins `here`, which is 10.9.0.1 on the device near, to a new `there`, 10.9.0.2.
make_link() {
    make_network there
    "${here[@]}" ip link add near type veth peer name far netns "$pid" || skip "needs veth"
    "${here[@]}" sh -ec 'ip address add 10.9.0.1/24 dev near; ip link set near up'
    "${there[@]}" sh -ec 'ip address add 10.9.0.2/24 dev far; ip link set far up'
}

# add_filter HOOK RULE PREFIX...
add_filter() {
    need_program nft
    "${@:3}" nft add table inet test || skip "needs nftables in the kernel"
    "${@:3}" nft "add chain inet test $1 { type filter hook $1 priority 0; }; add rule inet test $1 $2"
}

# shape_link ARGUMENT...: of tbf, on the way from here to there.
shape_link() {
    "${here[@]}" tc qdisc add dev near root tbf "$@" || skip "needs the queueing discipline tbf"
}

# is_listening PORT PREFIX...
is_listening() {
    [[ $("${@:2}" ss -Hltn "sport = $1") ]]
}
