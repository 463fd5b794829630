#include "record/runtime/preload/side_stack.h"

#include "record/runtime/preload/system.h"

#include <signal.h>
#include <sys/mman.h>

#define SIDE_STACK_BYTES (32 * KIB)
#define PASSING_STACK_BYTES (256 * KIB) /* the loader may call the program's allocator */

/* Its frame pointer stays on the old stack, and the unwinding rules go by that. */
INTERNAL void call_on_stack(void *argument, void (*function)(void *argument), void *top);

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, %function\n"
        "call_on_stack:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        ".cfi_restore %rbp\n"
#else
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa sp, 0\n"
        ".cfi_restore x29\n"
        ".cfi_restore x30\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection\n");

INLINE char *map_stack(size_t size)
{
    return mapped_or_null(SYSTEM_CALL(mmap, 0, size, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1));
}

void *side_stack_create(void)
{
    return map_stack(SIDE_STACK_BYTES);
}

static bool run_below(char *top, void (*function)(void *argument), void *argument)
{
    static const uint64_t all = UINT64_MAX;
    uint64_t blocked = 0;
    if (SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&blocked, sizeof(all)) != 0)
        return false;
    call_on_stack(argument, function, top);
    SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, (long)&blocked, 0, sizeof(all));
    return true;
}

void side_stack_run(void *stack, void (*function)(void *argument), void *argument)
{
    run_below((char *)stack + SIDE_STACK_BYTES, function, argument);
}

void side_stack_run_once(void (*function)(void *argument), void *argument)
{
    char *stack = map_stack(PASSING_STACK_BYTES);
    if (!stack || !run_below(stack + PASSING_STACK_BYTES, function, argument))
        function(argument);
    if (stack)
        SYSTEM_CALL(munmap, (long)stack, PASSING_STACK_BYTES);
}
