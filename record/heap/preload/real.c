#include "record/heap/preload/real.h"

#include "record/heap/preload/state.h"

#include <link.h>

#define EARLY_ALIGNMENT 16

struct real_allocator real;

/* Each block follows its size. */
static _Alignas(EARLY_ALIGNMENT) char early_memory[16 * KIB];
static size_t early_used_bytes;

void *early_allocate(size_t size)
{
    if (size > sizeof(early_memory))
        return NULL;
    const size_t room = (size / EARLY_ALIGNMENT + 1) * EARLY_ALIGNMENT;
    const size_t start =
        __atomic_fetch_add(&early_used_bytes, EARLY_ALIGNMENT + room, __ATOMIC_RELAXED);
    if (start > sizeof(early_memory) || start + EARLY_ALIGNMENT + room > sizeof(early_memory))
        return NULL;
    size_t *block = (size_t *)(early_memory + start + EARLY_ALIGNMENT);
    block[-1] = room;
    return block;
}

size_t early_size(const void *block)
{
    const bool is_early = (uintptr_t)block - (uintptr_t)early_memory < sizeof(early_memory);
    return is_early ? ((const size_t *)block)[-1] : 0;
}

struct range_search {
    uintptr_t address;
    struct address_span found;
};

static int visit_module(struct dl_phdr_info *module, UNUSED size_t size, void *argument)
{
    struct range_search *search = argument;
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        start = MIN(start, module->dlpi_addr + segment->p_vaddr);
        end = MAX(end, module->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }
    if (search->address < start || search->address >= end)
        return 0;
    search->found = (struct address_span){start, end - start};
    return 1;
}

/* The loaded file that holds an address; empty if none does. */
static struct address_span module_range_of(uintptr_t address)
{
    struct range_search search = {address};
    dl_iterate_phdr(visit_module, &search);
    return search.found;
}

static void look_up(void)
{
#define FIND(name) STORE(real.name, dlsym(RTLD_NEXT, #name))
    FIND(free);
    FIND(malloc);
    FIND(calloc);
    FIND(realloc);
    FIND(memalign);
    FIND(aligned_alloc);
    FIND(posix_memalign);
    FIND(valloc);
    FIND(pvalloc);
    FIND(malloc_usable_size);
    FIND(mmap);
    FIND(munmap);
    FIND(mremap);
    FIND(dlclose);
#undef FIND
    real.exit_now = dlsym(RTLD_NEXT, "_exit");
    heap_single_threaded = dlsym(RTLD_DEFAULT, "__libc_single_threaded") ?: heap_single_threaded;
    real.module = module_range_of((uintptr_t)real.malloc);
    real.loader = module_range_of((uintptr_t)dlsym(RTLD_NEXT, "__tls_get_addr"));
}

bool real_find(void)
{
    if (LOAD_ACQUIRE(real.known))
        return true;
    if (!runtime_look_up(look_up))
        return false;
    STORE_RELEASE(real.known, true);
    return true;
}
