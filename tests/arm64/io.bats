# --io with aarch64's system calls and registers, and system-wide.
load ../e2e/lib/guest
load ../e2e/lib/io

setup_file() {
    guest_compile scenes io_scenes.c
    local record='krecord --io -F 9 --embed names --scope user'
    guest_job kinds <<<"ip link set lo up; $record -- scenes kinds >ports; rm socket"
    guest_job system <<<"scenes descriptors & scene=\$!; until [ -e ready ]; do sleep 0.1; done
        $record -a 2>log & until grep -q recording log; do sleep 0.1; done
        touch go; wait \$scene; kill \$!; wait \$!"
    guest_boot
}

@test "each kind of target has its name, its bytes and its site" {
    guest_result kinds
    assert_kinds
}

@test "the whole system's recording has descriptors from before, and not krecord's own" {
    guest_result system
    assert_descriptors
    run -3 kreport io --target 'krecord.data*'
}
