/* The start and the end of a process, and libraries that leave it. */
#include "record/heap/preload/callers.h"
#include "record/heap/preload/extensions.h"
#include "record/heap/preload/malloc.h"
#include "record/heap/preload/real.h"
#include "record/heap/preload/scan.h"

#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#pragma weak dladdr1

int register_at_exit(void (*function)(void *), void *argument,
                     void *module) __asm__("__cxa_atexit");

static void *first_malloc;
static uintptr_t exit_function;

static void look_up(void)
{
    first_malloc = dlsym(RTLD_DEFAULT, "malloc");
    exit_function = (uintptr_t)dlsym(RTLD_NEXT, "exit");
}

static void end_process(UNUSED void *argument)
{
    scan_for_leaks(exit_function);
}

/* A program that merely takes malloc's address has a stub of that name, which leads here. */
static bool has_own_malloc(void)
{
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    return !is_own_address((uintptr_t)first_malloc) &&
           dladdr1(first_malloc, &place, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx != SHN_UNDEF;
}

/*
 * What is registered this early, and for no module, runs after the program's own handlers and after
 * every library's destructors.
 */
__attribute__((constructor)) static void start_process(void)
{
    operators_find();
    if (!heap_settle() || !heap_settings.counts_blocks || !runtime_slot(&heap_self.runtime))
        return;
    runtime_look_up(look_up);
    if (heap_settings.is_exact)
        register_at_exit(end_process, NULL, NULL);
    if (!heap_enter())
        return;
    ledger_open();
    heap_leave();
    if (has_own_malloc())
        heap_flag(LEDGER_OWN_MALLOC);
    else
        extensions_wrap();
}

EXPORTED void _exit(int status)
{
    scan_for_leaks(0);
    if (LOAD(real.known))
        real.exit_now(status);
    for (;;)
        SYSTEM_CALL(exit_group, status);
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

static int read_unloads(struct dl_phdr_info *module, UNUSED size_t size, void *count)
{
    *(uint64_t *)count = module->dlpi_subs;
    return 1;
}

EXPORTED int dlclose(void *library)
{
    uint64_t before = 0, after = 0;
    if (!real_find())
        return 0;
    dl_iterate_phdr(read_unloads, &before);
    const int result = real.dlclose(library);
    dl_iterate_phdr(read_unloads, &after);
    if (after != before)
        callers_forget_code();
    return result;
}
