#include "record/session/collectors.h"

#define IS_DUE(slot, function) ((slot)->state && (slot)->collector->function)

void collectors_init(collector_list *list, const struct collector *const *collectors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct collector *collector = collectors[i];
        void *options = allocate(1, collector->options_size);
        if (collector->option_defaults)
            memcpy(options, collector->option_defaults, collector->options_size);
        vector_push(list, (struct collector_slot){.collector = collector, .options = options});
    }
}

void collectors_deinit(collector_list *list)
{
    VECTOR_EACH (slot, list)
        free(slot->options);
    vector_deinit(list);
}

struct option_group collector_option_group(const struct collector_slot *slot)
{
    return (struct option_group){slot->collector->title, slot->collector->options, slot->options};
}

struct error *collectors_create(collector_list *list, struct session *session)
{
    VECTOR_EACH (slot, list)
        TRY(slot->collector->create(session, slot->options, &slot->state));
    return NULL;
}

struct error *collectors_prepare_launch(collector_list *list, struct launch_plan *plan)
{
    VECTOR_EACH (slot, list)
        if (IS_DUE(slot, prepare_launch))
            TRY(slot->collector->prepare_launch(slot->state, plan));
    return NULL;
}

struct error *collectors_start(collector_list *list)
{
    VECTOR_EACH (slot, list)
        if (IS_DUE(slot, start))
            TRY(slot->collector->start(slot->state));
    return NULL;
}

void collectors_tick(collector_list *list, uint64_t time_ns)
{
    VECTOR_EACH (slot, list)
        if (IS_DUE(slot, tick))
            slot->collector->tick(slot->state, time_ns);
}

void collectors_wind_down(collector_list *list, bool events_go_on)
{
    VECTOR_EACH (slot, list)
        if (IS_DUE(slot, wind_down))
            slot->collector->wind_down(slot->state, events_go_on);
}

void collectors_pause(collector_list *list, bool paused, uint64_t time_ns)
{
    VECTOR_EACH (slot, list)
        if (IS_DUE(slot, pause))
            slot->collector->pause(slot->state, paused, time_ns);
}

void collectors_end_segment(collector_list *list, uint64_t time_ns)
{
    VECTOR_EACH (slot, list)
        if (IS_DUE(slot, end_segment))
            slot->collector->end_segment(slot->state, time_ns);
}

void collectors_begin_segment(collector_list *list, uint64_t time_ns)
{
    VECTOR_EACH (slot, list)
        if (IS_DUE(slot, begin_segment))
            slot->collector->begin_segment(slot->state, time_ns);
}

void collectors_retarget(collector_list *list)
{
    VECTOR_EACH (slot, list)
        if (IS_DUE(slot, retarget))
            slot->collector->retarget(slot->state);
}

void collectors_finish(collector_list *list, uint64_t time_ns)
{
    VECTOR_EACH (slot, list)
        if (IS_DUE(slot, finish))
            slot->collector->finish(slot->state, time_ns);
}

void collectors_destroy(collector_list *list)
{
    VECTOR_EACH (slot, list) {
        if (IS_DUE(slot, destroy))
            slot->collector->destroy(slot->state);
        slot->state = NULL;
    }
}
