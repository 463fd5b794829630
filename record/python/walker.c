#include "record/python/walker.h"

#include "common/base/buffer.h"
#include "record/bpf/python_messages.h"

/* Between a walk and its sample there is only the kernel's own work, unless the CPU is stolen. */
#define NEARNESS_NS (400 * NS_PER_US)

/* One thread's messages, in order. */
struct told_stacks {
    uint32_t tid;
    struct buffer messages;
    size_t passed_bytes;
};

struct python_walker {
    struct loaded *loaded;
    struct python_walker_options options;
    struct python_control *control; /* shared with the kernel */
    VECTOR(struct told_stacks) threads;
    struct id_map by_tid;
};

static size_t message_bytes(const struct python_stack_head *head)
{
    return sizeof(*head) + head->word_count * sizeof(uint64_t);
}

static void take_stack(struct python_walker *walker, const struct python_stack_head *head)
{
    const uint32_t number =
        id_map_intern(&walker->by_tid, head->tid, (uint32_t)walker->threads.count + 1);
    if (number > walker->threads.count)
        vector_push(&walker->threads, (struct told_stacks){head->tid});
    buffer_append(&walker->threads.items[number - 1].messages, head, message_bytes(head));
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
    if (!copy->name_bytes || !copy->file_bytes || !copy->lines_bytes)
        walker->options.mend(walker->options.context, message->pid, &copy->code);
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
        buffer_deinit(&thread->messages);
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

static struct python_stack_head *message_at(const struct told_stacks *thread, size_t offset)
{
    return offset < thread->messages.size ? (void *)(thread->messages.data + offset) : NULL;
}

static void pass_before(struct told_stacks *thread, uint64_t kernel_ns)
{
    for (const struct python_stack_head *head; (head = message_at(thread, thread->passed_bytes)) &&
                                               head->ended_ns + NEARNESS_NS < kernel_ns;)
        thread->passed_bytes += message_bytes(head);
}

static uint64_t distance_ns(const struct python_stack_head *head, uint64_t kernel_ns)
{
    return kernel_ns < head->began_ns ? head->began_ns - kernel_ns
                                      : kernel_ns - MIN(kernel_ns, head->ended_ns);
}

static const struct python_stack_head *find_nearest(struct told_stacks *thread, uint64_t kernel_ns,
                                                    uint64_t stack_pointer)
{
    pass_before(thread, kernel_ns);
    struct python_stack_head *nearest = NULL, *head;
    for (size_t offset = thread->passed_bytes;
         (head = message_at(thread, offset)) && head->began_ns <= kernel_ns + NEARNESS_NS;
         offset += message_bytes(head))
        if (head->stack_pointer == stack_pointer &&
            (!head->follows_sample || head->began_ns >= kernel_ns) &&
            (!nearest || distance_ns(head, kernel_ns) < distance_ns(nearest, kernel_ns)))
            nearest = head;
    /* A CPU sample's frames must not also serve a system call that ends just after it. */
    if (nearest && !nearest->follows_sample) {
        nearest->began_ns = nearest->ended_ns = kernel_ns;
        nearest->follows_sample = true;
    }
    return nearest;
}

bool python_walker_find(struct python_walker *walker, uint32_t tid, uint64_t clock_ns,
                        uint64_t stack_pointer, struct python_stack *stack)
{
    loaded_read_ring(walker->loaded);
    const uint32_t number = id_map_get(&walker->by_tid, tid);
    const struct python_stack_head *head =
        number ? find_nearest(&walker->threads.items[number - 1],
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
        struct buffer *messages = &thread->messages;
        pass_before(thread, clock_ns - walker->options.clock_offset_ns);
        messages->size -= thread->passed_bytes;
        if (!messages->size) {
            buffer_deinit(messages);
            continue;
        }
        memmove(messages->data, messages->data + thread->passed_bytes, messages->size);
        thread->passed_bytes = 0;
        walker->threads.items[kept++] = *thread;
        id_map_set(&walker->by_tid, thread->tid, (uint32_t)kept);
    }
    walker->threads.count = kept;
}

void python_walker_start_afresh(struct python_walker *walker)
{
    walker->control->epoch++;
}
