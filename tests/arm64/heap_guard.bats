# Guards on an emulated aarch64 machine: its fault context, and its frames.
load ../e2e/lib/guest

setup_file() {
    guest_compile memory_errors memory_errors.c -mbranch-protection=standard
    guest_job errors user <<<'krecord -F 99 --heap-guard=all -- memory_errors overflow overread system_calls own_handler >said'
    guest_boot --cpu max,pauth-impdef=on
}

@test "reads and writes are told apart, have whole stacks, and the program goes on" {
    guest_result errors
    assert_equal "$(query '[.rows[] | "\(.kind) \(.operation) \(.function) \(.access_stack[0])"] | unique | join(", ")' memory-errors)" \
        "$(printf '%s _start, ' 'overflow read load' 'overflow write store' 'overflow write system_calls' \
            'use-after-free read load')use-after-free read system_calls _start"
    assert_equal "$(xargs <said)" \
        'b 40 40 a 1 default before: 1 signal 11 at that place b signal 11 at that place own before: 1 a'
}
