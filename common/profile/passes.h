/*
 * Passes over the bulk records of a profile's files, in constant memory: input by input, and in
 * the order written. They change nothing, so several may run at once.
 */
#pragma once

#include "common/format/reader.h"
#include "common/profile/cost.h"
#include "common/profile/selection.h"

/* With the profile's ids. */
struct profile_sample {
    uint64_t time_ns; /* on its input's time axis */
    uint64_t period;
    struct cost cost; /* it weighs nanoseconds if the event is_cpu_time, else its period */
    uint64_t data_address;
    uint32_t input;
    uint32_t event;
    uint32_t thread;
    uint32_t cpu;
    uint32_t stack;
    bool stitched;
    bool hidden; /* see SELECTION_HIDDEN */
};

#define ALL_EVENTS UINT32_MAX

typedef void sample_visitor(void *context, const struct profile_sample *sample);
/* Visits the event's samples that are not SELECTION_OUT. */
void profile_each_sample(const struct profile *profile, const struct sample_filter *filter,
                         uint32_t event, sample_visitor *visit, void *context);

/*
 * The record is decoded and unfiltered, and has the file's ids and times. Both it and the input are
 * good only during the call. Malformed records are passed over.
 */
typedef void record_visitor(void *context, const struct input *input, const void *record);
struct record_handler {
    const struct schema *schema;
    record_visitor *visit;
};
void profile_each_record(const struct profile *profile, const struct record_handler *handlers,
                         size_t handler_count, void *context);
bool profile_has_records(const struct profile *profile, uint32_t type);

/* From a file's ids to the profile's, during a pass. What the file never defined is unknown. */
uint32_t input_stack(const struct input *input, uint32_t id);
uint32_t input_thread(const struct input *input, uint32_t id);
uint32_t input_module(const struct input *input, uint32_t id);
/* Whether it defines this event of the profile. */
bool input_has_event(const struct input *input, uint32_t event);
