#!/usr/bin/env bats
# JVMs of other versions and processors, as tests/java saved them; and JVMs that cannot be read.
load lib/symbols
load ../java/steps

STEPS=$ROOT/tests/golden/1.1.0/jvm

@test "each instruction has its true stack, on each JDK and processor" {
    for file in "$STEPS"/*.steps.xz; do
        xz -dc "$file" | java_steps >steps
        assert_true_steps steps || fail "in $file"
    done
}

@test "a JDK that is too new is refused, and one that is not laid out as its version says" {
    xz -dc "$STEPS/x86_64-25-c2.steps.xz" >snapshot
    run -1 java_steps 26 <snapshot
    assert_equal "$output" "java_steps: it is JDK 26, and krecord knows JDK 8 to 25"
    run -1 java_steps 21 <snapshot
    assert_contains "$output" "this build of JDK 21 does not describe"
}

@test "a JVM that is not HotSpot is named as such, and its map still serves" {
    gcc -shared -o libjvm.so -x c - <<<'int JNI_CreateJavaVM(void) { return -1; }'
    compile jit generated_code.c -Wl,--no-as-needed "$PWD/libjvm.so"
    record ./jit early 400 "@ 10 Main.run" >map-path
    xargs rm -f <map-path
    assert_contains "$(warning java-unreadable)" "is not HotSpot's"
    assert_equal "$(hottest)" Main.run
}
