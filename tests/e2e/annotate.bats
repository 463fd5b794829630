#!/usr/bin/env bats
# Listings of source, assembly and basic blocks.

load lib/common
load lib/annotate

setup_file() {
    need_sampling
    record_shapes
}

symbol_samples() {
    of_function "$1" self_samples --no-inline -i "$SHAPES"
}

@test "a scalar loop, vectorised, uses vector instructions and costs less, with the binaries gone" {
    compile scalar annotate_multiply.c -fno-tree-vectorize
    compile vector annotate_multiply.c -O3
    krecord -o scalar.data -- ./scalar 500000
    krecord -o vector.data -- ./vector 500000
    rm scalar vector
    assert_multiply_story scalar.data vector.data '^(mulss|fmul +s)' '^(mulps|fmul +v)'
    assert_between "$(annotated .self_samples -i vector.data)" 1 "$(annotated .self_samples -i scalar.data) * 0.8"
}

@test "line, instruction and block costs each add up to the function's" {
    for function in nested atomic dispatch parted huge; do
        assert_sums "$(symbol_samples "$function")" "$function" -i "$SHAPES"
    done
    assert_sums "$(symbol_samples nested)" nested --no-inline -i "$SHAPES"
    assert_sums "$(of_function scramble self_samples -i "$SHAPES")" scramble -i "$SHAPES"
    local pct
    pct=$(of_function nested self_pct --no-inline -i "$SHAPES")
    assert_between "$(annotated '[.rows[].self_pct] | add' blocks nested -i "$SHAPES")" "$pct - 0.1" "$pct + 0.1"
}

@test "a call line has the total cost, and recursion counts once" {
    local row total
    row=".rows[] | select(.line == $(line_of 'recursive call' annotate_shapes.c))"
    total=$(of_function recurse total_samples -i "$SHAPES")
    assert_between "$(annotated "$row | .total_samples" source recurse -i "$SHAPES")" "$total - 2" "$total"
    assert_between "$(annotated "$row | .self_samples" source recurse -i "$SHAPES")" 0 2
    assert_equal "$(annotated '[.rows[].total_samples] | max <= '"$total" asm recurse -i "$SHAPES")" true
}

@test "inlined code shows where it came from" {
    local inlined call
    inlined=$(line_of 'inlined line' annotate_shapes.c)
    call=$(line_of 'inlined call' annotate_shapes.c)
    assert_equal "$(annotated '.rows | max_by(.self_samples) | "\(.function) \(.inlined) \(.line)"' source nested -i "$SHAPES")" "scramble true $inlined"
    assert_equal "$(annotated '[.rows[] | select(.inlined_from == "scramble") | .call_line] | unique[]' asm nested -i "$SHAPES")" "$call"
    assert_contains "$(kannotate source nested -i "$SHAPES")" "scramble, inlined at annotate_shapes.c:$call"
    assert_contains "$(kannotate nested -i "$SHAPES")" "[inlined scramble at line $call]"
    assert_equal "$(annotated '.rows | max_by(.self_samples) | .line' source nested --no-inline -i "$SHAPES")" "$call"
}

@test "the default is the hottest function, with its hottest lines first and its loops in the margin" {
    run -0 --separate-stderr kannotate -i "$SHAPES"
    assert_equal "${lines[0]}" nested
    assert_contains "${lines[3]}" "Hottest lines"
    assert_contains "${lines[4]}" "/* inlined line */"
    assert_contains "$output" "│╭►"
    assert_contains "$output" "╰──"
    assert_contains "$output" "<nested+0x"
    assert_lacks "$output" $'\e'
    assert_contains "$(kannotate asm main -i "$SHAPES")" "<repeat>"
}

@test "a terminal gets heat colours and lines that fit, unless NO_COLOR is set" {
    type -P script >/dev/null || skip "needs script, for a terminal"
    local show="kannotate --no-pager -i $SHAPES"
    assert_contains "$(env -u NO_COLOR TERM=xterm script -qec "$show" /dev/null)" $'\e['
    NO_COLOR=1 script -qec "stty cols 70; $show" /dev/null | tr -d '\r' >narrow
    assert_lacks "$(cat narrow)" $'\e'
    assert_between "$(jq -Rn '[inputs | length] | max' narrow)" 60 70
    for view in listing source asm blocks; do
        NO_COLOR=1 script -qec "stty cols 80; $show $view" /dev/null | tr -d '\r' >narrow
        assert_between "$(jq -Rn '[inputs | length] | max' narrow)" 40 80
    done
    NO_COLOR=1 script -qec "stty cols 80; $show asm" /dev/null | grep -E ' annotate_shapes.c:[0-9]+ +\[inl'
    NO_COLOR=1 script -qec "stty cols 200; $show" /dev/null | grep -E 'mul .*inlined line|mov.*inlined line'
}

@test "cold stretches are folded, unless all is asked for" {
    local count
    count=$(kannotate asm huge --format tsv -i "$SHAPES" | tail -n +2 | wc -l)
    assert_between "$count" 10000 1e6
    run -0 kannotate asm huge -i "$SHAPES"
    assert_contains "$output" "cold instructions"
    assert_between "${#lines[@]}" 10 600
    assert_between "$(kannotate asm huge --all -i "$SHAPES" | wc -l)" "$count" "$count + 20"
}

@test "blocks have loop depths, successors and a mix; an indirect jump is unknown" {
    local hottest='.rows | max_by(.self_samples)'
    assert_equal "$(annotated "$hottest | .loop_depth" blocks nested -i "$SHAPES")" 2
    assert_contains "$(annotated "$hottest | .lines" blocks nested -i "$SHAPES")" "$(line_of 'inlined call' annotate_shapes.c)"
    # shellcheck disable=SC2016 # $all is jq's
    assert_equal "$(annotated '[.rows[].block] as $all | $all + [.rows[].successors[]] | (unique | length) - ($all | length)' blocks huge -i "$SHAPES")" 0
    assert_equal "$(annotated 'all(.rows[]; .scalar + .vector + .atomic == .instructions)' blocks atomic -i "$SHAPES")" true
    assert_equal "$(annotated '[.rows[] | select(.exit == "unknown") | .successors] | unique | tojson' blocks dispatch -i "$SHAPES")" '[[]]'
    assert_contains "$(kannotate blocks dispatch -i "$SHAPES")" "unknown (indirect)"
    assert_contains "$(kannotate cfg dispatch -i "$SHAPES")" "unknown (indirect jump)"
}

@test "a cold part belongs to its function" {
    nm "${SHAPES%.data}" | grep -q parted.cold || skip "this compiler made no cold part"
    assert_equal "$(annotated '.rows | max_by(.self_samples) | .line' source parted -i "$SHAPES")" "$(line_of 'cold line' annotate_shapes.c)"
    assert_equal "$(annotated .function asm parted.cold -i "$SHAPES")" parted
    assert_equal "$(annotated 'any(.rows[]; .exit == "tail-call")' blocks parted -i "$SHAPES")" false
}

@test "x86: AVX-512, atomics and Intel syntax" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    assert_equal "$(annotated '[.rows[].atomic] | add' blocks atomic -i "$SHAPES")" 1
    compile wide annotate_extensions.c
    krecord -o wide.data -- ./wide
    assert_contains "$(annotated '.rows[] | select(.class == "vector") | .text' asm extended -i wide.data)" 'vfmadd231ps (%rax){1to16},%zmm1,%zmm2{%k1}'
    assert_contains "$(kannotate asm extended --syntax intel --all -i wide.data)" 'vfmadd231ps zmm2{k1},zmm1,DWORD'
    assert_equal "$(kannotate blocks extended --syntax intel --format csv -i wide.data)" "$(kannotate blocks extended --format csv -i wide.data)"
}

@test "code that was not recorded comes only from a binary of the same build" {
    compile program split.c
    krecord --embed lines -- ./program 150
    local samples
    samples=$(of_function hot self_samples --no-inline)
    assert_sums "$samples" hot

    mv program kept
    compile program split.c -O1
    run -3 kannotate asm hot
    assert_contains "$output" "--embed all"
    assert_contains "$output" "--symbols"
    run -0 kannotate hot
    assert_contains "$output" "/* hot line */"
    assert_equal "$(annotated '.warnings[].code | select(. == "code-missing")' hot)" code-missing
    assert_equal "$(annotated '[.rows[].self_samples] | add' hot)" "$samples"
    assert_sums "$samples" hot --symbols kept
}

@test "a stripped program still gives assembly, and the remedy" {
    compile program split.c -s
    krecord -- ./program 100
    run -0 --separate-stderr kannotate
    assert_contains "$output" "╭►"
    # shellcheck disable=SC2154
    assert_contains "$stderr" "-g"
    assert_sums "$(query '.rows[0].self_samples' hotspots)"
}

@test "a kernel function says what it needs" {
    need_kernel_names
    need_no_vmlinux
    krecord -- dd if=/dev/zero of=/dev/null bs=64k count=40000
    local name
    name=$(query 'first(.rows[] | select(.module == "[kernel]" and (.function | test("^\\w+$"))) | .function) // empty' hotspots)
    run -3 kannotate asm "${name:?}@[kernel]#1"
    assert_contains "$output" vmlinux
    assert_contains "$output" --kernel-code
}

@test "a missing or wrong objdump is named, and source needs none" {
    mkdir empty
    run -1 env PATH="$PWD/empty" "$KPROF_BUILD/kannotate" asm -i "$SHAPES"
    assert_contains "$output" binutils
    run -0 env PATH="$PWD/empty" "$KPROF_BUILD/kannotate" source -i "$SHAPES"
    run -0 env PATH="$PWD/empty" "$KPROF_BUILD/kannotate" asm -i "$SHAPES" --objdump "$(command -v objdump)"
    run -1 kannotate asm -i "$SHAPES" --objdump false
    assert_contains "$output" "false cannot disassemble"
}

@test "wait time stands on the lines that waited, and weighs the call graph" {
    compile waiter annotate_wait.c
    krecord --locks=exact -- ./waiter
    local row
    row=".rows[] | select(.line == $(line_of 'sleep line' annotate_wait.c))"
    assert_between "$(annotated "$row | .wait_ns" source sleeper)" 1e8 1e11
    assert_equal "$(annotated '[.rows[].wait_ns] | add' asm sleeper)" "$(annotated .wait_ns asm sleeper)"
    kannotate source sleeper | grep -E ' m?s .*sleep line'
    assert_equal "$(annotated '[.rows[].wait_ns] | unique[]' source -i "$SHAPES")" null

    assert_between "$(annotated '.rows[] | select(.function == "sleeper") | .total_ns' callgraph --weight wait)" 1e8 1e11
    run -0 kannotate callgraph --weight lock
    assert_contains "$output" contender
    assert_lacks "$output" sleeper
    run -3 kannotate callgraph --weight wait -i "$SHAPES"
    assert_contains "$output" --locks
}

@test "simulated mispredicts stand beside the line and the instruction" {
    command -v valgrind >/dev/null || skip "needs valgrind"
    compile guess annotate_branch.c -O0
    krecord --branches=simulate -- ./guess
    local worst='.rows | max_by(.mispredicted)' line
    line=$(line_of 'unpredictable' annotate_branch.c)
    assert_equal "$(annotated "[.function, .branch_source, ($worst | .line)] | @tsv" source)" "count_large"$'\t'simulated$'\t'"$line"
    assert_between "$(annotated "$worst | .mispredicted / .executed" asm)" 0.45 0.55
    for view in listing source asm blocks cfg; do
        assert_contains "$(kannotate "$view")" simulated
    done
}
