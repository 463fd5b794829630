#include "record/python/walker.h"

#include "record/python/pairing.h"

struct python_walker {
    struct loaded *loaded;
    struct python_walker_options options;
    struct python_control *control; /* shared with the kernel */
    VECTOR(struct python_walks) threads;
    struct id_map by_tid;
};

static void take_stack(struct python_walker *walker, const struct python_stack_head *head)
{
    const uint32_t number =
        id_map_intern(&walker->by_tid, head->tid, (uint32_t)walker->threads.count + 1);
    if (number > walker->threads.count)
        vector_push(&walker->threads, (struct python_walks){head->tid});
    python_walks_add(&walker->threads.items[number - 1], head);
}

static int take_message(void *context, void *bytes, size_t size)
{
    struct python_walker *walker = context;
    const struct python_code_message *message = bytes;
    const struct python_code_copy *copy = &message->copy;
    if (message->kind == PYTHON_TELLS_STACK) {
        take_stack(walker, bytes);
        return 0;
    }
    if (!copy->name_bytes || !copy->file_bytes || (!copy->lines_bytes && !copy->has_all_lines))
        walker->options.mend(walker->options.context, message->pid, copy);
    python_codes_add(walker->options.codes, copy,
                     size - offsetof(struct python_code_message, copy));
    return 0;
}

static struct error *load(struct python_walker *walker, const struct roster *roster)
{
    TRY(loaded_create(OBJECT_PYTHON, roster_object(roster), &walker->loaded));
    TRY(loaded_share(walker->loaded, "python_control", (void **)&walker->control));
    TRY(loaded_open_ring(walker->loaded, "python_output", take_message, walker));
    walker->control->is_wanted = true;
    return loaded_put(walker->loaded, "python_sampler", 0,
                      (uint32_t)loaded_program_fd(walker->loaded, "walk_at_sample"));
}

struct error *python_walker_create(const struct roster *roster,
                                   struct python_walker_options options,
                                   struct python_walker **walker)
{
    *walker = NEW(struct python_walker);
    (*walker)->options = options;
    struct error *error = load(*walker, roster);
    if (error)
        python_walker_destroy(TAKE(*walker));
    return error;
}

void python_walker_destroy(struct python_walker *walker)
{
    if (!walker)
        return;
    VECTOR_EACH (thread, &walker->threads)
        python_walks_deinit(thread);
    vector_deinit(&walker->threads);
    id_map_deinit(&walker->by_tid);
    loaded_destroy(walker->loaded);
    free(walker);
}

struct error *python_walker_add(struct python_walker *walker, uint32_t pid,
                                const struct python_runtime *runtime)
{
    return loaded_put_value(walker->loaded, "python_pids", pid, runtime);
}

void python_walker_remove(struct python_walker *walker, uint32_t pid)
{
    loaded_remove(walker->loaded, "python_pids", pid);
}

bool python_walker_find(struct python_walker *walker, uint32_t tid, uint64_t clock_ns,
                        uint64_t stack_pointer, struct python_stack *stack)
{
    loaded_read_ring(walker->loaded);
    const uint32_t number = id_map_get(&walker->by_tid, tid);
    const struct python_stack_head *head =
        number ? python_walks_pair(&walker->threads.items[number - 1],
                                   clock_ns - walker->options.clock_offset_ns, stack_pointer)
               : NULL;
    if (head)
        *stack = (struct python_stack){(const uint64_t *)(head + 1), head->word_count,
                                       head->is_whole, .codes = walker->options.codes};
    return head;
}

void python_walker_forget(struct python_walker *walker, uint64_t clock_ns)
{
    loaded_read_ring(walker->loaded);
    id_map_clear(&walker->by_tid);
    size_t kept = 0;
    VECTOR_EACH (thread, &walker->threads) {
        if (!python_walks_forget(thread, clock_ns - walker->options.clock_offset_ns)) {
            python_walks_deinit(thread);
            continue;
        }
        walker->threads.items[kept++] = *thread;
        id_map_set(&walker->by_tid, thread->tid, (uint32_t)kept);
    }
    walker->threads.count = kept;
}

void python_walker_start_afresh(struct python_walker *walker)
{
    walker->control->epoch++;
}
