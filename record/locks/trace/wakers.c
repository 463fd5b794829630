#include "record/locks/trace/wakers.h"

#include "record/live/process.h"

#define FLAG_HARD_INTERRUPT 0x08
#define FLAG_SOFT_INTERRUPT 0x10
#define NAME_LIMIT 4096

/* An interrupt wakes in the name of whichever thread it interrupts. */
enum waker_kind waker_kind_of(const struct waking_sample *sample)
{
    const bool interrupt = (sample->flags & FLAG_HARD_INTERRUPT) ||
                           ((sample->flags & FLAG_SOFT_INTERRUPT) &&
                            !(sample->kernel.loops_back && sample->is_recorded));
    if (interrupt || sample->in_kernel_thread)
        return sample->kernel.device ? sample->kernel.device : WAKER_KERNEL;
    return sample->is_recorded ? WAKER_THREAD : WAKER_PROCESS;
}

void outsiders_deinit(struct outsiders *outsiders)
{
    interner_deinit(&outsiders->names);
    vector_deinit(&outsiders->current);
    id_map_deinit(&outsiders->current_by_pid);
}

const char *outsiders_name(struct outsiders *outsiders, uint32_t pid)
{
    const uint32_t number =
        id_map_intern(&outsiders->current_by_pid, pid, (uint32_t)outsiders->current.count + 1);
    if (number > outsiders->current.count) {
        struct process_stat stat;
        const bool named =
            outsiders->names.keys.count < NAME_LIMIT && process_read_stat(pid, &stat);
        vector_push(&outsiders->current,
                    named ? interner_string(&outsiders->names, stat.name) : NULL);
    }
    return outsiders->current.items[number - 1];
}

void outsiders_refresh(struct outsiders *outsiders)
{
    outsiders->current.count = 0;
    id_map_clear(&outsiders->current_by_pid);
}
