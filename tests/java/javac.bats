#!/usr/bin/env bats
# A real program: javac compiles a part of its own JDK.
load jdk

source_archive() {
    local archive
    for archive in "$JAVA_HOME"/{lib/,}src.zip; do
        [[ ! -f $archive ]] || { echo "$archive" && return; }
    done
    find "$("$ROOT/scripts/debian-root" --arch "$(dpkg --print-architecture)" java-source \
        "openjdk-$(jdk_version)-source")" -name src.zip -type f
}

@test "at least 99% of javac's stacks are whole, and named" {
    need_sampling
    # XPath has 50,000 lines and Xerces 190,000.
    tree=com/sun/org/apache/xerces
    [[ ${KPROF_JDK:-system} != system ]] || tree=com/sun/org/apache/xpath
    options=(-XDignore.symbol.file -implicit:none) module=
    (($(jdk_version) == 8)) || options+=(--patch-module java.xml=java.xml) module=java.xml/
    # The archive may be of another update than the JDK, so all that the tree uses comes from it.
    jar xf "$(source_archive)" "${module:-$tree}"
    rm -f java.xml/module-info.java
    find "$module$tree" -name '*.java' >files
    mkdir classes
    krecord -- javac -nowarn "${options[@]}" -d classes @files
    assert_between "$(query .recording.samples hotspots)" 1000 1e6
    assert_stacks '^\[truncated\]|\[unknown\]|\[jit\]' 0 1
    assert_between "$(query .recording.unresolved_pct hotspots)" 0 1
    assert_stacks 'JavaMain;.*;com.sun.tools.javac.Main.main;.*JavaCompiler.compile;.*Attr.visitMethodDef' 2
    # No frame is missing or out of place near the root.
    assert_equal "$(kreport folded | grep -F javac.comp.Attr. |
        grep -vF 'javac.Main.main;com.sun.tools.javac.Main.compile;com.sun.tools.javac.main.Main.compile;' |
        grep -v '^\[truncated\]')" ""
}
