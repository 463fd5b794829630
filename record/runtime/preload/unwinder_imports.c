#include "record/runtime/preload/unwinder_imports.h"

#include "record/runtime/preload/channel.h"
#include "record/runtime/preload/linkage.h"

#include <link.h>
#include <pthread.h>

/* glibc's _dl_find_object(); or NULL. */
static void *real_find_object;

void unwinder_look_up(void)
{
    STORE(real_find_object, dlsym(RTLD_DEFAULT, "_dl_find_object"));
}

/* old-glibc.mk has the linker send the unwinder's calls to the names that begin with __wrap_. */
int run_once(pthread_once_t *once, void (*function)(void)) __asm__("__wrap_pthread_once");

/* The function fills a table with constants, so two threads may as well both run it. */
int run_once(pthread_once_t *once, void (*function)(void))
{
    if (!LOAD_ACQUIRE(*once)) {
        function();
        STORE_RELEASE(*once, 1);
    }
    return 0;
}

/* The unwinder only tests this function's address, to learn whether there can be threads. */
const char threads_exist __asm__("__wrap___pthread_key_create") = 1;

#if __GLIBC_PREREQ(2, 35)
typedef int object_finder(void *address, struct dl_find_object *result);
object_finder find_object __asm__("__wrap__dl_find_object");

struct object_search {
    uintptr_t address;
    void *unwind_table;
};

static int visit_object(struct dl_phdr_info *object, UNUSED size_t size, void *argument)
{
    struct object_search *search = argument;
    bool holds_address = false;
    uintptr_t unwind_table = 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        holds_address |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            unwind_table = start;
    }
    search->unwind_table = (void *)unwind_table;
    return holds_address;
}

/* glibc's own is preferred where there is one, because it takes no lock. */
int find_object(void *address, struct dl_find_object *result)
{
    object_finder *finder = (object_finder *)LOAD(real_find_object);
    if (finder)
        return finder(address, result);
    struct object_search search = {(uintptr_t)address};
    if (!dl_iterate_phdr(visit_object, &search))
        return -1;
    *result = (struct dl_find_object){.dlfo_eh_frame = search.unwind_table};
    return 0;
}
#endif
