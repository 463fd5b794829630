# For the tests of kannotate, on the host and with the guest.

# annotated FILTER [KANNOTATE_ARGUMENT...]: applies a jq filter to kannotate's JSON.
annotated() {
    local json
    json=$(kannotate --format json "${@:2}") || return
    "$JQ" -r "$1" <<<"$json"
}

# record_shapes: exports SHAPES, a recording of annotate_shapes.c that all test files share.
record_shapes() {
    export SHAPES=$BATS_SUITE_TMPDIR/shapes.data
    {
        flock 9
        [[ ! -e $SHAPES ]] || return 0
        compile "${SHAPES%.data}" annotate_shapes.c -freorder-blocks-and-partition
        krecord -o "$SHAPES" -- "${SHAPES%.data}"
    } 9>"$SHAPES.lock"
}

# line_of MARK FILE: the number of the line of tests/workloads/FILE with the comment MARK.
line_of() {
    grep -nF "/* $1 */" "$ROOT/tests/workloads/$2" | cut -d: -f1
}

# assert_sums SAMPLES [KANNOTATE_ARGUMENT...]: lines, instructions and blocks each add up to it.
assert_sums() {
    local view sum
    assert_between "$1" 1 1e9
    for view in source asm blocks; do
        sum=$(kannotate --format tsv "$view" "${@:2}" | awk -F'\t' '
            NR == 1 { while (column < NF && $++column != "self_samples"); }
            NR > 1 { sum += $column }
            END { print sum }')
        assert_equal "$view $sum" "$view $1"
    done
}

# assert_multiply_story SCALAR VECTOR SCALAR_PATTERN VECTOR_PATTERN: two recordings of
# annotate_multiply.c doing the same work, and what their multiplications look like.
assert_multiply_story() {
    local hottest='.rows | max_by(.self_samples)' line file
    line=$(line_of 'hot line' annotate_multiply.c)
    for file in "$1" "$2"; do
        assert_equal "$(annotated .function -i "$file")" multiply
        assert_sums "$(of_function multiply self_samples -i "$file")" multiply -i "$file"
        assert_equal "$(annotated "$hottest | .loop_depth" blocks -i "$file")" 1
        assert_equal "$(annotated "$hottest | .block as \$own | any(.successors[]; . == \$own)" blocks -i "$file")" true
        assert_contains "$(kannotate -i "$file")" 'product[i] = left[i] * right[i];'
        assert_contains "$(kannotate cfg -i "$file")" 'class="back"'
    done
    local multiplies=".rows[] | select(.line == $line and (.text | test(env.PATTERN))) | .class"
    assert_equal "$(PATTERN=$3 annotated "[$multiplies] | unique[]" asm -i "$1")" scalar
    assert_equal "$(PATTERN=$4 annotated "[$multiplies] | unique[]" asm -i "$2")" vector
    assert_equal "$(annotated "$hottest | [.vector, .scalar_float] | @csv" blocks -i "$1")" 0,1
    assert_between "$(annotated "$hottest | .vector_float" blocks -i "$2")" 1 16
}

# svg_tooltips FILE: a JSON array of them. svg_text FILE: all visible text. Both fail on bad XML.
svg_tooltips() {
    /usr/bin/python3 -c '
import json, sys, xml.etree.ElementTree as xml
title = "{http://www.w3.org/1999/xlink}title"
print(json.dumps([each.get(title) for each in xml.parse(sys.argv[1]).iter() if each.get(title)]))' "$1"
}

svg_text() {
    /usr/bin/python3 -c '
import sys, xml.etree.ElementTree as xml
sys.stdout.buffer.write("".join(xml.parse(sys.argv[1]).getroot().itertext()).encode())' "$1"
}
