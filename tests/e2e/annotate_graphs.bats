#!/usr/bin/env bats
# Call graphs and block graphs.

load lib/common
load lib/annotate

setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    compile split split.c
    krecord -o split.data -- ./split 400
    export SPLIT=$PWD/split.data
    record_shapes
}

# edge CALLER CALLEE FIELD [KANNOTATE_ARGUMENT...]
edge() {
    annotated "(.rows | map({(.function): .node}) | add) as \$node
        | .edges[] | select(.caller == \$node.$1 and .callee == \$node.$2) | .$3" callgraph "${@:4}"
}

functions() {
    annotated '[.rows[].function] | sort | join(" ")' callgraph "$@"
}

@test "boxes and edges have the true costs, and a legend the totals" {
    assert_equal "$(edge run hot total_samples -i "$SPLIT")" "$(of_function hot total_samples -i "$SPLIT")"
    assert_between "$(edge run warm total_pct -i "$SPLIT")" 20 30
    run -0 kannotate callgraph -i "$SPLIT"
    assert_contains "${lines[0]}" digraph
    assert_contains "$output" "$(query .recording.samples -i "$SPLIT" hotspots) samples of"
    grep -E 'fillcolor="#a8141a".*>hot<.*self 7[0-9.]+% · total 7' <<<"$output"
}

@test "the ending of -o picks the format" {
    for view in callgraph cfg; do
        for ending in svg png pdf dot; do
            kannotate "$view" -i "$SPLIT" -o "graph.$ending"
        done
        svg_tooltips graph.svg >/dev/null
        assert_contains "$(head -c 4 graph.png)" PNG
        assert_equal "$(head -c 4 graph.pdf)" %PDF
        dot -Tsvg graph.dot 2>&1 >/dev/null | diff /dev/null -
    done
    run -2 kannotate callgraph -i "$SPLIT" -o graph.jpeg
}

@test "pruning keeps what explains most, and dashes the edges that pass through the rest" {
    assert_equal "$(functions -i "$SPLIT" --nodes 2)" "hot warm"
    assert_lacks "$(functions -i "$SPLIT" --node-threshold 50)" warm
    assert_equal "$(edge main run indirect -i "$SPLIT")" false
    assert_equal "$(edge _start main indirect -i "$SPLIT" --nodes 5)" true
    run -0 kannotate callgraph -i "$SPLIT" --nodes 5
    assert_contains "$output" style=dashed
    assert_contains "$output" "Showing 5 of"
    assert_contains "$output" pruned
}

@test "an edge threshold drops light edges, and recursion counts once" {
    assert_between "$(edge recurse recurse total_samples -i "$SHAPES")" 1 "$(of_function recurse total_samples -i "$SHAPES")"
    assert_equal "$(edge recurse recurse total_samples -i "$SHAPES" --edge-threshold 50)" ""
    assert_between "$(edge main recurse total_pct -i "$SHAPES" --edge-threshold 50)" 5 25
}

@test "focus and ignore choose stacks, and keep the base" {
    assert_lacks "$(functions -i "$SPLIT" --focus '^warm$')" hot
    assert_lacks "$(functions -i "$SPLIT" --ignore '^warm$')" warm
    assert_between "$(edge run warm total_pct -i "$SPLIT" --focus '^warm$')" 20 30
}

@test "inlined calls are marked, and modules can be framed" {
    assert_equal "$(edge nested scramble inlined -i "$SHAPES")" true
    assert_equal "$(edge repeat nested inlined -i "$SHAPES")" false
    assert_contains "$(kannotate callgraph -i "$SHAPES")" '% inlined"'
    kannotate callgraph -i "$SHAPES" --group-modules -o graph.svg
    assert_between "$(grep -c 'class="cluster"' graph.svg)" 2 5
}

@test "block nodes have the ids of their rows, and the hottest is darkest" {
    local block
    block=$(annotated '.rows | max_by(.self_samples) | .block' blocks nested -i "$SHAPES")
    kannotate cfg nested -i "$SHAPES" | grep "id=\"block-$block\".*fillcolor=\"#8c0f14\".*mul"
    kannotate cfg nested -i "$SHAPES" -o graph.svg
    assert_equal "$(sed -n 's/.*<g id="block&#45;\([0-9]*\)".*/\1/p; s/.*<g id="block-\([0-9]*\)".*/\1/p' graph.svg | sort -n)" \
        "$(annotated '.rows[] | select(.exit != "padding") | .block' blocks nested -i "$SHAPES")"
}

@test "of 10,000 instructions, the hot part is drawn" {
    assert_between "$(annotated '[.rows[].instructions] | add' blocks huge -i "$SHAPES")" 10000 1e6
    run -0 kannotate cfg huge -i "$SHAPES"
    assert_between "$(grep -c 'class="block"' <<<"$output")" 1 24
    grep "#8c0f14.*annotate_shapes.c:[0-9,-]*$(line_of "huge's loop" annotate_shapes.c)" <<<"$output"
    assert_contains "$output" 'class="back"'
    kannotate cfg huge -i "$SHAPES" -o graph.svg
}

@test "without Graphviz there is still dot text, and a stuck one is stopped" {
    mkdir bin
    run -0 env PATH="$PWD/bin" "$KPROF_BUILD/kannotate" callgraph -i "$SPLIT" -o graph.dot
    run -1 env PATH="$PWD/bin" "$KPROF_BUILD/kannotate" callgraph -i "$SPLIT" -o graph.svg
    assert_contains "$output" "package graphviz"
    printf '#!/bin/sh\nexec sleep 100\n' >bin/dot
    chmod +x bin/dot
    PATH=$PWD/bin:$PATH run -1 timeout 60 kannotate callgraph -i "$SPLIT" -o graph.svg --timeout 200ms
    assert_contains "$output" --nodes
    [[ ! -e graph.svg ]]
}

@test "hostile names of functions, files and programs stay text" {
    local name='a"b\N\\G&amp;&x;]}<i>' program=$'[NET 0];"\n\e[31m\xe4\xb8\\'
    cp "$ROOT/tests/workloads/split.c" '<b>&".c'
    gcc -O2 -g -I"$ROOT" -o plain '<b>&".c'
    objcopy --redefine-sym "hot=$name" plain "$program"
    krecord -- "./$program" 100
    for view in listing source asm blocks cfg callgraph; do
        kannotate "$view" >text
        assert_lacks "$(cat text)" $'\e'
        iconv -f UTF-8 -t UTF-8 text >/dev/null
    done
    kannotate cfg -o blocks.svg
    svg_tooltips blocks.svg >/dev/null
    kannotate callgraph --group-modules -o calls.svg
    svg_tooltips calls.svg | NAME=$name jq -e 'any(.[]; startswith(env.NAME + "\n"))'
    assert_contains "$(svg_text calls.svg)" "${name%<i>}"
    local samples
    samples=$(annotated .self_samples)
    assert_sums "$samples" "$name"
}

@test "neither text nor an empty graph is passed off as a picture" {
    run -2 kannotate blocks -i "$SPLIT" -o blocks.svg
    assert_contains "$output" cfg
    run -3 kannotate callgraph -i "$SPLIT" --node-threshold 101 -o empty.svg
    assert_contains "$output" --node-threshold
    [[ ! -e blocks.svg && ! -e empty.svg ]]
}

@test "of many callees, the lighter ones move down a row" {
    local recording=$ROOT/tests/golden/1.0.0/x86_64-samples.data
    run -0 kannotate callgraph -i "$recording" --nodes 3
    assert_lacks "$output" minlen
    run -0 kannotate callgraph -i "$recording" --nodes 0 --node-threshold 0
    assert_contains "$output" minlen
}
