# What every file here loads. KPROF_JDK chooses the JDK: `system`, which is the default; a version
# of conda-forge's; or a directory. Then `java` and `javac` are that one's.

# shellcheck source=tests/e2e/lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/lib/common.bash"
# shellcheck source=tests/e2e/lib/stacks.bash
source "$ROOT/tests/e2e/lib/stacks.bash"

case ${KPROF_JDK:-system} in
system) JAVA_HOME=$(type -P javac) ;;
/*) JAVA_HOME=$KPROF_JDK/bin/javac ;;
*) JAVA_HOME=$("$ROOT/scripts/conda-prefix" "openjdk=$KPROF_JDK")/bin/javac ;;
esac
JAVA_HOME=$(dirname "$(dirname "$(realpath "$JAVA_HOME")")")
PATH=$JAVA_HOME/bin:$PATH
export JAVA_HOME CLASSPATH=$BATS_FILE_TMPDIR/classes
unset JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS

# compile_java FILE...: for setup_file. Builds these files of tests/java into the class path.
compile_java() {
    mkdir -p "$CLASSPATH"
    (cd "$ROOT/tests/java" && javac -J-XX:TieredStopAtLevel=1 -d "$CLASSPATH" "$@")
}

# start_java ARGUMENT...: starts a workload, sets $pid, and waits until it prints `ready` to ./out.
start_java() {
    background java "$@" >out
    wait_until grep -q ready out
}

# Like 8 or 17.
jdk_version() {
    java -version 2>&1 | sed -nE '1s/[^"]*"(1\.)?([0-9]+).*/\2/p'
}

# need_jdk VERSION PURPOSE
need_jdk() {
    (($(jdk_version) >= $1)) || skip "needs JDK $1, $2"
}
