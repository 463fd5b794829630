/* Where pointers are looked for: globals, threads, and the program's own mappings. */
#include "record/heap/preload/scan.h"

#include "record/heap/preload/callers.h"
#include "record/heap/preload/guard_pool.h"
#include "record/heap/preload/marks.h"
#include "record/runtime/preload/side_stack.h"

#include <elf.h>
#include <link.h>
#include <unwind.h>

#define SEGMENT_LIMIT 16384
/* Covers a thread's control block, and the room that glibc keeps for later libraries' variables. */
#define THREAD_SPARE_BYTES (4 * KIB)

/* Those that a call preserves, by their numbers in DWARF. */
#ifdef __x86_64__
static const int kept_registers[] = {3, 6, 12, 13, 14, 15};
#else
static const int kept_registers[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
#endif

struct leak_scan {
    uintptr_t exit_function;
    bool passed_exit;
    uintptr_t stack_bottom;
    uint64_t registers[ARRAY_COUNT(kept_registers)];

    struct address_span *segments; /* the writable ones of all modules */
    size_t segment_count;
    size_t thread_bytes; /* how far a thread's variables can lie from its control block */

    struct block_marks marks;
    uint32_t other_threads;
    bool sees_all_roots;
};

/*
 * Takes the state of the first frame outside this library, and then of the one that called exit().
 * Frames below that have stale copies of pointers where they have not yet written.
 */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct leak_scan *scan = argument;
    if (is_own_address(_Unwind_GetIP(context)))
        return _URC_NO_REASON;
    if (!scan->stack_bottom || scan->passed_exit) {
        scan->stack_bottom = _Unwind_GetCFA(context);
        for (size_t i = 0; i < ARRAY_COUNT(kept_registers); i++)
            scan->registers[i] = _Unwind_GetGR(context, kept_registers[i]);
    }
    if (scan->passed_exit || !scan->exit_function)
        return _URC_END_OF_STACK;
    scan->passed_exit = _Unwind_GetRegionStart(context) == scan->exit_function;
    return _URC_NO_REASON;
}

static int visit_module(struct dl_phdr_info *module, UNUSED size_t size, void *argument)
{
    struct leak_scan *scan = argument;
    const bool is_own = module->dlpi_addr == (uintptr_t)own_start;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_TLS)
            scan->thread_bytes += segment->p_memsz + segment->p_align;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) || is_own)
            continue;
        if (scan->segment_count < SEGMENT_LIMIT)
            scan->segments[scan->segment_count++] = (struct address_span){start, segment->p_memsz};
        else
            scan->sees_all_roots = false;
    }
    return 0;
}

static const struct memory_area *area_at(const struct leak_scan *scan, uintptr_t address)
{
    const struct memory_area *area = memory_map_from(&scan->marks.map, address);
    return area && area->start <= address ? area : NULL;
}

/* For x86-64, gcc has the built-in function only since version 11. */
static uintptr_t thread_pointer(void)
{
#ifdef __x86_64__
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
#else
    return (uintptr_t)__builtin_thread_pointer();
#endif
}

/*
 * glibc gives the kernel an address in each thread's control block. That lies beside the thread's
 * variables and, but for the first thread, at the top of its stack. Another thread's stack is taken
 * whole, as it may be running.
 */
static void add_thread(void *context, uint32_t tid)
{
    struct leak_scan *scan = context;
    const bool is_self = tid == heap_self.runtime.tid, is_first = tid == heap_self.runtime.pid;
    uintptr_t control = is_self ? thread_pointer() : 0;
    size_t size = 0;
    if (!is_self)
        SYSTEM_CALL(get_robust_list, tid, (long)&control, (long)&size);
    scan->other_threads += !is_self;
    const struct memory_area *area = area_at(scan, control);
    if (!area) {
        scan->sees_all_roots = false;
        return;
    }
    const uintptr_t start = MAX(area->start, control - scan->thread_bytes);
    marks_add_range(&scan->marks, is_self || is_first ? start : area->start,
                    MIN(area->end, control + scan->thread_bytes));
    if (is_self && !is_first && area == area_at(scan, scan->stack_bottom))
        marks_add_range(&scan->marks, scan->stack_bottom, control);
    else if (is_self && !(is_first && area_at(scan, scan->stack_bottom)->is_first_stack))
        scan->sees_all_roots = false; /* it exits from a coroutine or a signal stack */
}

static bool is_own_table(const struct leak_scan *scan, const struct memory_area *area)
{
    bool holds = area == area_at(scan, (uintptr_t)scan->marks.map.buffer) ||
                 area->start == guard_pool.start + guard_pool.size;
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        const uintptr_t entries = (uintptr_t)heap_process.blocks.shards[i].entries;
        holds |= area->start <= entries && entries < area->end;
    }
    return holds;
}

/*
 * Where the process has blocks that were not counted, as one that was forked does, all its data may
 * hold pointers. Stale ones in free memory then hide some leaks, and none is made up.
 */
static void add_areas(struct leak_scan *scan)
{
    const struct memory_map *map = &scan->marks.map;
    const struct memory_area *own_stack = area_at(scan, scan->stack_bottom);
    for (const struct memory_area *area = map->areas; area < map->areas + map->count; area++) {
        const bool all = !scan->sees_all_roots && area->is_private_data && area->is_anonymous &&
                         !is_own_table(scan, area);
        if (area->is_first_stack || all)
            marks_add_range(&scan->marks,
                            area == own_stack && area->is_first_stack ? scan->stack_bottom
                                                                      : area->start,
                            area->end);
    }
}

/* The loader keeps its pointers in memory from before there was a malloc(), so its blocks all stay.
 */
static bool add_roots(struct leak_scan *scan)
{
    struct block_marks *marks = &scan->marks;
    if (!area_at(scan, scan->stack_bottom) || !each_own_task(add_thread, scan))
        return false;
    marks_add_words(marks, scan->registers, ARRAY_COUNT(scan->registers));
    marks_add_allocated_by(marks, real.loader);
    for (size_t i = 0; i < scan->segment_count; i++)
        marks_add_range(marks, scan->segments[i].start,
                        scan->segments[i].start + scan->segments[i].size);
    for (size_t i = 0; i < heap_process.mapping_count; i++)
        marks_add_range(marks, heap_process.mappings[i].start, heap_process.mappings[i].end);
    add_areas(scan);
    return true;
}

static void scan_locked(struct leak_scan *scan)
{
    STORE(heap_process.scanning, true);
    if (memory_map_open(&scan->marks.map) && marks_init(&scan->marks) && add_roots(scan)) {
        marks_finish(&scan->marks);
        heap_process.head->other_threads = scan->other_threads;
        heap_flag(LEDGER_SCANNED);
    }
    marks_deinit(&scan->marks);
    memory_map_close(&scan->marks.map);
    STORE(heap_process.scanning, false);
}

static uint32_t *lock_at(size_t index)
{
    return index < SHARD_COUNT ? &heap_process.blocks.shards[index].lock
                               : &heap_process.mappings_lock;
}

/* The loader is asked first, as a thread may hold its lock while it waits for one of ours. */
static void scan_on_side_stack(void *exit_function)
{
    struct leak_scan scan = {
        .exit_function = (uintptr_t)exit_function,
        .segments = heap_map(SEGMENT_LIMIT * sizeof(struct address_span)),
        .thread_bytes = THREAD_SPARE_BYTES,
        .marks.map = {.memory_fd = -1, .pages_fd = -1},
        .sees_all_roots = !LOAD(heap_process.has_unseen_blocks) &&
                          heap_settings.first_pid == heap_self.runtime.pid,
    };
    if (!scan.segments)
        return;
    _Unwind_Backtrace(visit_frame, &scan);
    dl_iterate_phdr(visit_module, &scan);
    size_t locked = 0;
    while (locked <= SHARD_COUNT && heap_lock(lock_at(locked)))
        locked++;
    if (locked > SHARD_COUNT && !(LOAD(heap_process.head->flags) & LEDGER_SCANNED))
        scan_locked(&scan);
    while (locked)
        heap_unlock(lock_at(--locked));
    heap_unmap(scan.segments, SEGMENT_LIMIT * sizeof(struct address_span));
}

void scan_for_leaks(uintptr_t exit_function)
{
    const struct ledger_head *head = LOAD_ACQUIRE(heap_process.head);
    if (!heap_settings.is_exact || !head || LOAD(heap_header()->finished) ||
        LOAD(heap_settings.is_bypassed) ||
        LOAD(head->flags) & (LEDGER_MISSED | LEDGER_FULL | LEDGER_OWN_MALLOC) ||
        SYSTEM_CALL(getpid, 0) != LOAD(runtime_process.pid) || /* a child of vfork() */
        !runtime_slot(&heap_self.runtime) || !heap_enter())
        return;
    side_stack_run(heap_self.runtime.side_stack, scan_on_side_stack, (void *)exit_function);
    heap_leave();
}
