#include "record/python/pairing.h"

#include "common/base/clock.h"

/* In an interrupt there is only the kernel's own work between a walk and its sample. */
#define NEARNESS_NS (400 * NS_PER_US)
/* In a tracepoint there may be a preemption; or the sample may have been lost. */
#define PATIENCE_NS NS_PER_S

void python_walks_deinit(struct python_walks *walks)
{
    buffer_deinit(&walks->messages);
}

static size_t message_bytes(const struct python_stack_head *head)
{
    return sizeof(*head) + head->word_count * sizeof(uint64_t);
}

void python_walks_add(struct python_walks *walks, const struct python_stack_head *head)
{
    buffer_append(&walks->messages, head, message_bytes(head));
}

static struct python_stack_head *message_at(const struct python_walks *walks, size_t offset)
{
    return offset < walks->messages.size ? (void *)(walks->messages.data + offset) : NULL;
}

/* Whether the thread may still have been in the tracepoint that made its oldest walk. */
static bool may_await_sample(const struct python_walks *walks, uint64_t time_ns)
{
    const struct python_stack_head *head = message_at(walks, walks->passed_bytes);
    if (!head->precedes_sample || head->is_used || head->ended_ns + PATIENCE_NS < time_ns)
        return false;
    const struct python_stack_head *next =
        message_at(walks, walks->passed_bytes + message_bytes(head));
    return !next || next->began_ns > time_ns ||
           (!next->precedes_sample && next->stack_pointer == head->stack_pointer);
}

static void pass_before(struct python_walks *walks, uint64_t time_ns)
{
    for (const struct python_stack_head *head; (head = message_at(walks, walks->passed_bytes)) &&
                                               head->ended_ns + NEARNESS_NS < time_ns &&
                                               !may_await_sample(walks, time_ns);)
        walks->passed_bytes += message_bytes(head);
}

static uint64_t distance_ns(const struct python_stack_head *head, uint64_t sample_ns)
{
    return sample_ns < head->began_ns ? head->began_ns - sample_ns
                                      : sample_ns - MIN(sample_ns, head->ended_ns);
}

static bool may_serve(const struct python_stack_head *head, uint64_t sample_ns)
{
    if (head->is_used)
        return head->began_ns == sample_ns;
    return head->precedes_sample ? head->ended_ns <= sample_ns
                                 : distance_ns(head, sample_ns) <= NEARNESS_NS;
}

const struct python_stack_head *python_walks_pair(struct python_walks *walks, uint64_t sample_ns,
                                                  uint64_t stack_pointer)
{
    pass_before(walks, sample_ns);
    struct python_stack_head *nearest = NULL, *head;
    for (size_t offset = walks->passed_bytes;
         (head = message_at(walks, offset)) && head->began_ns <= sample_ns + NEARNESS_NS;
         offset += message_bytes(head))
        if (head->stack_pointer == stack_pointer && may_serve(head, sample_ns) &&
            (!nearest || distance_ns(head, sample_ns) < distance_ns(nearest, sample_ns)))
            nearest = head;
    if (nearest) {
        nearest->began_ns = nearest->ended_ns = sample_ns;
        nearest->is_used = true;
    }
    return nearest;
}

bool python_walks_forget(struct python_walks *walks, uint64_t time_ns)
{
    pass_before(walks, time_ns);
    struct buffer *messages = &walks->messages;
    messages->size -= walks->passed_bytes;
    if (messages->size)
        memmove(messages->data, messages->data + walks->passed_bytes, messages->size);
    walks->passed_bytes = 0;
    return messages->size;
}
