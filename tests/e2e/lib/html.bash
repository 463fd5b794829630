# For the tests of the HTML report.

MARKUP_FUNCTION='</script><img src=x onerror=alert(1)>'
MARKUP_LOCK='</template>"><img src=x onerror=alert(2)>'

# compile_markup_names: ./markup_names has a function and a lock with those names. It is built with
# stand-ins of the same lengths, which are then overwritten.
compile_markup_names() {
    local function=${MARKUP_FUNCTION//?/F} lock=${MARKUP_LOCK//?/L}
    compile markup_names markup_names.c -gz=none -Dmarkup_function="$function" -Dmarkup_lock="$lock"
    LC_ALL=C sed -i "s|$function|$MARKUP_FUNCTION|g; s|$lock|$MARKUP_LOCK|g" markup_names
}

# without_graphviz COMMAND...: runs it where it finds our tools and objdump, and nothing else.
without_graphviz() {
    mkdir -p few-programs
    ln -sf "$(command -v objdump)" few-programs/
    env PATH="$PWD/few-programs:$KPROF_BUILD" "$@"
}
