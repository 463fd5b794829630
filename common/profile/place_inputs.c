/* Where the inputs lie in time, and which of them share a host, a source or a process. */
#include "common/format/network_records.h"
#include "common/profile/state.h"

/* Numbers keys by the index at which each was first seen. A zeroed one is empty. */
struct firsts {
    struct interner keys;
    u32_vector indexes;
};

static void firsts_deinit(struct firsts *firsts)
{
    interner_deinit(&firsts->keys);
    vector_deinit(&firsts->indexes);
}

static uint32_t first_with(struct firsts *firsts, const void *key, size_t size, uint32_t index)
{
    const uint32_t number = interner_add(&firsts->keys, key, size);
    if (number > firsts->indexes.count)
        vector_push(&firsts->indexes, index);
    return firsts->indexes.items[number - 1];
}

static void append_word(struct buffer *key, const char *word)
{
    buffer_append(key, word, strlen(word) + 1);
}

static void group_inputs(struct profile *profile)
{
    CLEANUP(firsts_deinit) struct firsts hosts = {0}, sources = {0};
    AUTO_BUFFER struct buffer key = {0};
    VECTOR_EACH (input, &profile->inputs) {
        key.size = 0;
        append_word(&key, input->header->host);
        append_word(&key, input->header->arch);
        input->first_of_host = first_with(&hosts, key.data, key.size, input->index);
        append_word(&key, input->header->target);
        VECTOR_EACH (word, &input->header->command)
            append_word(&key, *word);
        input->first_of_source = first_with(&sources, key.data, key.size, input->index);
    }
}

/* A process that execs is a new one, as its name shows. */
static void group_threads(struct profile *profile)
{
    CLEANUP(firsts_deinit) struct firsts processes = {0};
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        struct thread *thread = &profile->threads.items[i];
        const struct input *input = &profile->inputs.items[thread->input];
        const uint64_t key[] = {key_pair(input->axis, input->first_of_host), thread->pid,
                                (uintptr_t)thread->process};
        thread->first_of_process = first_with(&processes, key, sizeof(key), i);
    }
}

static bool is_load_test(const struct input *input)
{
    return reader_types(input->source->reader) & RECORD_BIT(RECORD_LOAD_TEST);
}

bool input_is_aside(const struct profile *profile, const struct input *input)
{
    if (is_load_test(input))
        VECTOR_EACH (other, &profile->inputs)
            if (!is_load_test(other))
                return true;
    return false;
}

/* An axis begins with the earliest of its inputs. One whose start is unknown lies there too. */
static void lay_out_axes(struct profile *profile)
{
    AUTO_FREE uint64_t *origins = NEW_ARRAY(uint64_t, profile->axis_count);
    VECTOR_EACH (input, &profile->inputs) {
        const uint64_t start_ns = input->header->start_unix_ns;
        if (start_ns && (!origins[input->axis] || start_ns < origins[input->axis]))
            origins[input->axis] = start_ns;
    }
    profile->duration_ns = 0;
    VECTOR_EACH (input, &profile->inputs) {
        const uint64_t start_ns = input->header->start_unix_ns;
        input->offset_ns = start_ns ? start_ns - origins[input->axis] : 0;
        if (!input_is_aside(profile, input))
            profile->duration_ns =
                MAX(profile->duration_ns, axis_time_ns(input, input->duration_ns));
    }
}

void place_inputs(struct profile *profile)
{
    group_inputs(profile);
    group_threads(profile);
    lay_out_axes(profile);
}
