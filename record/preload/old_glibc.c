/* What the private copy of libgcc's unwinder wants of a new glibc. None of it is exported. */
#include "record/preload/real.h"

#include <dlfcn.h>
#include <link.h>

/* preload.mk has the linker send the unwinder's calls to the names that begin with __wrap_. */
int wrapped_once(pthread_once_t *once, void (*function)(void)) __asm__("__wrap_pthread_once");
int first_once(pthread_once_t *once, void (*function)(void));
BIND_TO_FIRST_VERSION(first_once, pthread_once);

int wrapped_once(pthread_once_t *once, void (*function)(void))
{
    return first_once(once, function);
}

/* The unwinder only tests this function's address, to learn whether there can be threads. */
const char threads_exist __asm__("__wrap___pthread_key_create") = 1;

#if __GLIBC_PREREQ(2, 35)
typedef int object_finder(void *address, struct dl_find_object *result);
object_finder find_object __asm__("__wrap__dl_find_object");

struct search {
    uintptr_t address;
    void *unwind_table;
};

static int visit_object(struct dl_phdr_info *object, UNUSED size_t size, void *argument)
{
    struct search *search = argument;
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
    struct search search = {(uintptr_t)address};
    if (!dl_iterate_phdr(visit_object, &search))
        return -1;
    *result = (struct dl_find_object){.dlfo_eh_frame = search.unwind_table};
    return 0;
}
#endif
