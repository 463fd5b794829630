#!/usr/bin/env bats
# Debian's JVM for aarch64, in the emulated machine. KPROF_KEEP=DIR keeps the steps, for replays.
load ../jdk
load ../steps
load ../../e2e/lib/guest

add_jvm_to_guest() {
    local packages home
    packages=$("$ROOT/scripts/debian-root" java openjdk-17-jre-headless libc6 libstdc++6 libgcc-s1 zlib1g)
    home=$packages/usr/lib/jvm/java-17-openjdk-arm64
    mkdir -p "$GUEST_ROOT"/{jvm/{bin,conf/security,lib/server},lib} "$GUEST_BIN"
    cp "$home/bin/java" "$GUEST_ROOT/jvm/bin"
    cp -L "$home"/lib/{jvm.cfg,modules,lib{java,jli,jimage,net,nio,zip,management,management_ext}.so} "$GUEST_ROOT/jvm/lib"
    cp "$home"/lib/server/{libjvm.so,classes.jsa} "$GUEST_ROOT/jvm/lib/server"
    cp -L "$packages"/lib/aarch64-linux-gnu/{ld-linux-aarch64.so.1,lib{c.so.6,m.so.6,stdc++.so.6,gcc_s.so.1,z.so.1}} "$GUEST_ROOT/lib"
    cp -L "$home/conf/security/java.security" "$GUEST_ROOT/jvm/conf/security"
    cp -r "$CLASSPATH" "$GUEST_ROOT/classes"
    nm -D "$home/lib/server/libjvm.so" >"$GUEST_ROOT/exports"
    aarch64-linux-gnu-gcc -static -O1 -D_GNU_SOURCE -I"$ROOT" -o "$GUEST_BIN/java_steps" \
        "$ROOT/tests/tools/java_steps.c" "$ROOT"/common/base/{memory,error}.c \
        "$GUEST_BUILD"/obj/record/{java/hotspot/*.o,live/target_memory.o} "$GUEST_BUILD/libcommon.a" \
        -x c - <<<'void abort(void); void out_of_memory(void) { abort(); }'
}

# steps_job NAME FLAG
steps_job() {
    guest_job "$1" <<EOF
/jvm/bin/java -cp /classes ${STEPPED_FLAGS[*]@Q} $2 Calls >out &
pid=\$!
until grep -q ready out; do kill -0 \$pid; sleep 1; done
java_steps \$pid \$(grep -l stepped /proc/\$pid/task/*/comm | cut -d/ -f5) 2500 snapshot </exports >steps
krecord -e cpu-clock -F 299 -d 2 -p \$pid
kill -9 \$pid
EOF
}

setup_file() {
    compile_java --release 17 Calls.java Phases.java
    add_jvm_to_guest
    steps_job c1 -XX:TieredStopAtLevel=1
    steps_job c2 -XX:-TieredCompilation
    guest_job phases <<<'krecord -e cpu-clock -F 99 -- /jvm/bin/java -cp /classes Phases 4000'
    GUEST_TIMEOUT=900 guest_boot
}

@test "each instruction has its true stack, and so has each sample of a JVM that we attach to" {
    for compiler in c1 c2; do
        guest_result $compiler
        [[ -z ${KPROF_KEEP:-} ]] || cp snapshot "$KPROF_KEEP/$compiler.steps"
        assert_true_steps steps
        assert_whole 99
        assert_stacks 'JavaCalls::call_helper.*;java.lang.Thread.run;Calls.run' 90
    done
}

@test "a launched JVM has whole stacks, and threads with whole names" {
    guest_result phases
    assert_whole 99
    assert_stacks 'Phases.turn;Phases.compress;.*;Java_java_util_zip_Deflater_deflate' 2
    assert_contains "$(kreport hotspots --by thread)" phases-worker-with-a-long-name-π
}
