# What the browser tests load.
load ../e2e/lib/common
load ../e2e/lib/html

# browse SCENARIO FILE [ARGUMENT...]: see run.js.
browse() {
    timeout 240 node "$ROOT/tests/browser/run.js" "$@" 3>&-
}

# One recording of markup_names.c serves a whole file of tests.
setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    compile_markup_names
    krecord --locks=exact ./markup_names
    export RECORDING=$PWD/krecord.data
}
