/* Reads the kernel's own frames: how a thread came to sleep, and what an interrupt woke it for. */
#pragma once

#include "common/stacks/tracker.h"
#include "common/symbols/symbol_table.h"
#include "record/locks/trace/machine.h"

struct kernel_reading {
    size_t tracer_frames; /* the innermost ones, which only took the stack */
    enum wait_entry entry;
    const char *syscall; /* a constant; or NULL */
    bool awaits_disk;
    /* Of a waking: a timer, a disk, the network or unknown. */
    enum waker_kind device;
    bool loops_back; /* the thread itself delivers the packet that it has just sent */
};

/* Pure. The names are innermost first, and may be empty. */
struct kernel_reading kernel_reading_of_names(const char *const *names, size_t count);

/* Set the tracker, and zero the rest. */
struct kernel_frames {
    struct tracker *tracker;
    struct symbol_table symbols;
    VECTOR(struct known_kernel_frames {
        struct kernel_reading reading;
        uint32_t stack;
    }) known;
    struct id_map known_by_hash;
};

/* Takes a tenth of a second. Without it, frames tell nothing. */
MUST_CHECK struct error *kernel_frames_load(struct kernel_frames *kernel);
void kernel_frames_deinit(struct kernel_frames *kernel);

void kernel_frames_forget(struct kernel_frames *kernel);

/* `frames` are 64-bit addresses, innermost first. */
struct kernel_reading kernel_frames_read(struct kernel_frames *kernel, struct bytes frames);
/* The id of those frames, less the tracer's; or 0. It may replace the tracker's last stack. */
uint32_t kernel_frames_stack(struct kernel_frames *kernel, struct bytes frames);
