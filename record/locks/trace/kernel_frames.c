#include "record/locks/trace/kernel_frames.h"

#include "common/base/text.h"
#include "common/symbols/kernel.h"
#include "record/locks/trace/rules.h"
#include "record/locks/trace/syscalls.h"

#define FRAME_LIMIT 128
#define KNOWN_LIMIT 65536

static bool is_any(const char *patterns, const char *name)
{
    return name_matches_any(patterns, name, 0);
}

/* On x86-64 a call's entry point often jumps to the function that does the work. */
static const char *syscall_of_function(const char *function)
{
    static const char *const prefixes[] = {"__x64_sys_", "__arm64_sys_", "__se_sys_", "__do_sys_",
                                           "ksys_",      "__sys_",       "do_sys_",   "do_"};
    if (string_starts_with(function, "do_sys_openat2"))
        return syscall_named("openat");
    if (string_starts_with(function, "ksys_mmap_pgoff"))
        return syscall_named("mmap");
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++) {
        if (!string_starts_with(function, prefixes[i]))
            continue;
        const char *rest = function + strlen(prefixes[i]);
        AUTO_FREE char *stem = string_copy_bytes(rest, strcspn(rest, "."));
        return syscall_named(stem);
    }
    return NULL;
}

/* From the outside in, as a system call may fault and a fault may be interrupted. */
static void read_entry(struct kernel_reading *reading, const char *const *names, size_t count)
{
    size_t i = count;
    while (i > 0 && !reading->entry) {
        const char *name = names[--i];
        if (is_any("entry_SYSCALL* do_syscall_64 el0_svc*", name))
            reading->entry = ENTRY_SYSCALL;
        else if (is_any("*page_fault el0_da el0_ia do_mem_abort", name))
            reading->entry = ENTRY_PAGE_FAULT;
        else if (is_any("asm_sysvec_* *_interrupt el0*_irq* retint_user", name))
            reading->entry = ENTRY_INTERRUPT;
    }
    if (reading->entry != ENTRY_SYSCALL)
        return;
    while (i > 0 && is_any("do_syscall_64 x64_sys_call *el0_svc* invoke_syscall*", names[i - 1]))
        i--;
    reading->syscall = i > 0 ? syscall_of_function(names[i - 1]) : NULL;
}

static enum waker_kind device_of_function(const char *name)
{
    if (is_any("hrtimer_wakeup process_timeout call_timer_fn __hrtimer_run_queues", name))
        return WAKER_TIMER;
    if (is_any("bio_endio blk_update_request blk_mq_end_request* blk_complete_reqs "
               "blk_done_softirq *_end_io *_end_ioend iomap_dio_complete*",
               name))
        return WAKER_DISK;
    return is_any("net_rx_action __napi_poll", name) ? WAKER_NETWORK : WAKER_UNKNOWN;
}

static void read_device(struct kernel_reading *reading, const char *const *names, size_t count)
{
    bool from_backlog = false;
    for (size_t i = 0; i < count; i++) {
        if (is_any("*irq_exit* asm_sysvec_* *common_interrupt el?_interrupt run_ksoftirqd",
                   names[i]))
            return;
        if (!reading->device)
            reading->device = device_of_function(names[i]);
        from_backlog |= string_equal(names[i], "process_backlog");
        reading->loops_back |= from_backlog && string_equal(names[i], "__local_bh_enable_ip");
    }
}

struct kernel_reading kernel_reading_of_names(const char *const *names, size_t count)
{
    struct kernel_reading reading = {0};
    while (reading.tracer_frames < count &&
           is_any("perf_trace_* __traceiter_*", names[reading.tracer_frames]))
        reading.tracer_frames++;
    read_entry(&reading, names, count);
    read_device(&reading, names, count);
    for (size_t i = 0; i < count; i++)
        reading.awaits_disk |= string_starts_with(names[i], "io_schedule");
    return reading;
}

struct error *kernel_frames_load(struct kernel_frames *kernel)
{
    return kallsyms_read(0, UINT64_MAX, &kernel->symbols);
}

void kernel_frames_deinit(struct kernel_frames *kernel)
{
    symbol_table_deinit(&kernel->symbols);
    vector_deinit(&kernel->known);
    id_map_deinit(&kernel->known_by_hash);
}

void kernel_frames_forget(struct kernel_frames *kernel)
{
    kernel->known.count = 0;
    id_map_clear(&kernel->known_by_hash);
}

static struct kernel_reading study(const struct kernel_frames *kernel, struct bytes frames)
{
    const char *names[FRAME_LIMIT];
    const size_t count = MIN(chain_length(frames), FRAME_LIMIT);
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol =
            symbol_table_at(&kernel->symbols, chain_entry(frames, i) - (i > 0));
        names[i] = symbol && symbol->name ? symbol->name : "";
    }
    return kernel_reading_of_names(names, count);
}

static struct known_kernel_frames *find(struct kernel_frames *kernel, struct bytes frames)
{
    if (kernel->known.count >= KNOWN_LIMIT)
        kernel_frames_forget(kernel);
    uint64_t hash = 0;
    for (size_t i = 0; i < chain_length(frames); i++)
        hash = hash_number(hash + chain_entry(frames, i));
    const uint32_t number =
        id_map_intern(&kernel->known_by_hash, hash, (uint32_t)kernel->known.count + 1);
    if (number > kernel->known.count)
        vector_push(&kernel->known, (struct known_kernel_frames){study(kernel, frames)});
    return &kernel->known.items[number - 1];
}

struct kernel_reading kernel_frames_read(struct kernel_frames *kernel, struct bytes frames)
{
    return find(kernel, frames)->reading;
}

uint32_t kernel_frames_stack(struct kernel_frames *kernel, struct bytes frames)
{
    struct known_kernel_frames *known = find(kernel, frames);
    const size_t skipped = known->reading.tracer_frames * WORD_BYTES;
    if (!known->stack && frames.size > skipped)
        known->stack = tracker_kernel_stack(
            kernel->tracker, (struct bytes){frames.data + skipped, frames.size - skipped});
    return known->stack;
}
