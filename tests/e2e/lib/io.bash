# What the scenes of io_scenes.c must give, on any machine.

# moved TARGET [KREPORT_ARGUMENT...]: like "read 1 11, write 2 30".
moved() {
    query '[.rows[] | "\(.operation) \(.calls) \(.bytes)"] | sort | join(", ")' io --target "$@"
}

assert_descriptors() {
    assert_equal "$(moved '/*/early')" "read 1 11, write 1001 100007"
    assert_equal "$(moved reused)" "write 1 33"
    assert_equal "$(moved renamed)" "write 1 5"
}

# assert_kinds: the scene's output is in "ports". Sets $tcp and $udp.
assert_kinds() {
    { read -r tcp && read -r udp; } <ports
    assert_equal "$(moved file)" "read 1 200, sync 1 0, write 20 40100"
    assert_equal "$(moved "127.0.0.1:$tcp")" "read 3 500, write 2 500"
    assert_equal "$(moved "127.0.0.1:$udp")" "read 1 41, write 2 41"
    assert_equal "$(moved socket)" "read 1 9, write 1 9"
    assert_equal "$(moved 'pipe:*')" "read 1 64, write 1 64"
    assert_equal "$(query '[.rows[] | select(.function | startswith("use_")) | select(.kind != "file") |
        "\(.function) \(.kind)"] | unique | join(", ")' io --by site)" \
        "use_pipe pipe, use_tcp tcp, use_udp udp, use_unix unix"
}
