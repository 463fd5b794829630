/*
 * Anonymous mappings that the program makes itself, as interpreters and databases do. They are few,
 * so all are counted. Address space that is only reserved is not, nor what the allocator maps.
 */
#include "record/heap/preload/ledger.h"
#include "record/heap/preload/real.h"

#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

#define FIRST_CAPACITY 512

static size_t whole_pages(size_t size)
{
    const size_t page_bytes = system_page_bytes();
    return (size + page_bytes - 1) & -page_bytes;
}

/* The index of the first range that ends after the address. */
static size_t first_after(uintptr_t address)
{
    size_t low = 0, high = heap_process.mapping_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (heap_process.mappings[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool make_room(void)
{
    struct heap_process *process = &heap_process;
    if (process->mapping_count < process->mapping_capacity)
        return true;
    const size_t capacity = MAX(2 * process->mapping_capacity, FIRST_CAPACITY);
    struct mapped_range *grown = heap_map(capacity * sizeof(*grown));
    if (!grown) {
        heap_flag(LEDGER_MISSED);
        return false;
    }
    memcpy(grown, process->mappings, process->mapping_count * sizeof(*grown));
    heap_unmap(process->mappings, process->mapping_capacity * sizeof(*grown));
    process->mappings = grown;
    process->mapping_capacity = capacity;
    return true;
}

/* Keeps the compiler from calling memmove(), which the program may have replaced. */
static void move_range(size_t to, size_t from)
{
    heap_process.mappings[to] = heap_process.mappings[from];
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static bool insert(size_t index, struct mapped_range range)
{
    if (!make_room())
        return false;
    for (size_t i = heap_process.mapping_count++; i > index; i--)
        move_range(i, i - 1);
    heap_process.mappings[index] = range;
    return true;
}

static void erase(size_t index)
{
    for (heap_process.mapping_count--; index < heap_process.mapping_count; index++)
        move_range(index, index + 1);
}

/* Each piece that is left counts as a mapping, so a hole in the middle adds one. */
static void cut(size_t index, uintptr_t start, uintptr_t end)
{
    const struct mapped_range old = heap_process.mappings[index];
    const struct mapped_range before = {old.start, start, old.site};
    const struct mapped_range after = {end, old.end, old.site};
    struct block_weight freed = {0, MIN(end, old.end) - MAX(start, old.start)};
    if (old.start >= start && old.end <= end) {
        freed.parts = COUNT_PARTS;
        erase(index);
    } else {
        heap_process.mappings[index] = old.start < start ? before : after;
        if (old.start < start && old.end > end && insert(index + 1, after))
            ledger_add(ledger_site(old.site), (struct block_weight){COUNT_PARTS, 0});
    }
    ledger_subtract(ledger_site(old.site), freed);
}

/* Returns whether any of it was counted. */
static bool forget(const void *address, size_t size)
{
    const uintptr_t start = (uintptr_t)address, end = start + whole_pages(size);
    bool found = false;
    if (!LOAD(heap_process.mapping_count) || start != whole_pages(start) || end <= start ||
        !heap_enter())
        return false;
    if (heap_lock(&heap_process.mappings_lock)) {
        for (size_t i; (i = first_after(start)) < heap_process.mapping_count &&
                       heap_process.mappings[i].start < end;
             found = true)
            cut(i, start, end);
        heap_unlock(&heap_process.mappings_lock);
    }
    heap_leave();
    return found;
}

static void count(const void *address, size_t size)
{
    if (!heap_settle() || !heap_settings.counts_blocks || !heap_enter())
        return;
    heap_self.start = frame_here();
    size = whole_pages(size);
    const struct mapped_range range = {(uintptr_t)address, (uintptr_t)address + size,
                                       ledger_find_site(size, SITE_IS_MAPPING)};
    if (range.site != NO_SITE && heap_lock(&heap_process.mappings_lock)) {
        if (insert(first_after(range.start), range))
            ledger_add(ledger_site(range.site), (struct block_weight){COUNT_PARTS, size});
        heap_unlock(&heap_process.mappings_lock);
    }
    heap_leave();
}

/* For a call from inside the search for the real one. */
static void *map_early(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return mapped_or_null(SYSTEM_CALL(mmap, (long)address, size, protection, flags, fd, offset))
               ?: MAP_FAILED;
}

EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *mapped =
        (real_find() ? real.mmap : map_early)(address, size, protection, flags, fd, offset);
    if (mapped == MAP_FAILED)
        return mapped;
    forget(mapped, size);
    if (!(flags & MAP_ANONYMOUS) || address_span_holds(real.module, CALL_SITE))
        return mapped;
    if (protection & PROT_WRITE)
        count(mapped, size);
    else /* mprotect() may yet turn it into memory that holds pointers */
        STORE(heap_process.has_unseen_blocks, true);
    return mapped;
}

__asm__(".globl mmap64\n.set mmap64, mmap\n");

EXPORTED int munmap(void *address, size_t size)
{
    forget(address, size);
    return real_find() ? real.munmap(address, size) : (int)SYSTEM_CALL(munmap, (long)address, size);
}

EXPORTED void *mremap(void *address, size_t old_size, size_t size, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    if (!real_find())
        return MAP_FAILED;
    const bool counted = forget(address, old_size);
    void *mapped = real.mremap(address, old_size, size, flags, wanted);
    if (mapped != MAP_FAILED)
        forget(mapped, size);
    if (counted)
        count(mapped == MAP_FAILED ? address : mapped, mapped == MAP_FAILED ? old_size : size);
    return mapped;
}
