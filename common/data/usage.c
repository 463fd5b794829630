#include "common/data/usage.h"

#include "common/query/costs.h"
#include "common/query/filter.h"

#define USUAL_LINE_BYTES 64
#define SHORTEST_LINE_BYTES 16
#define LATENCY_LIMIT_CYCLES UINT32_MAX

/* What one kind of source has, before the choice between them. */
struct source_totals {
    enum access_source source; /* 0 if there is none */
    uint64_t samples, hidden_samples, latency_cycles;
    uint64_t gaps[GAP_COUNT];
};

struct data_survey {
    struct data_usage *usage;
    struct source_totals deduced, measured;
    bool *has_capture; /* by input */
};

struct segment_object {
    struct data_object_entry entry; /* with the profile's ids */
    uint32_t id, process;           /* as last defined; or 0 */
};

struct access_pass {
    struct data_usage *usage;
    access_visitor *visit;
    void *context;
    uint32_t input;
    VECTOR(struct segment_object) objects;
    struct interner names;
};

static bool profile_has_accesses(const struct profile *profile)
{
    return profile_has_records(profile, RECORD_ACCESSES) ||
           profile_has_records(profile, RECORD_DATA_CAPTURE);
}

static enum selection select_row(const struct query *query, const struct input *input,
                                 const struct access_row *row)
{
    if (row->gap >= GAP_COUNT || !filter_thread(query, input_thread(input, row->thread)) ||
        !filter_cpu(query, (uint32_t)MIN(row->cpu, CPU_UNKNOWN)) ||
        filter_share(query, input, row->time_ns, row->time_ns) == 0)
        return SELECTION_OUT;
    return filter_stack(query, input_stack(input, row->sample_stack ?: row->stack));
}

static void survey_capture(void *context, const struct input *input, const void *record)
{
    const struct data_survey *survey = context;
    struct data_usage *usage = survey->usage;
    const struct data_capture_record *capture = record;
    const uint64_t size = capture->line_bytes;
    survey->has_capture[input->index] = true;
    if (size >= SHORTEST_LINE_BYTES && size <= LONGEST_LINE_BYTES && !(size & (size - 1)))
        usage->line_bytes = MIN(usage->line_bytes, size); /* of several machines, the safest */
    if (usage->node_count == NOT_MEASURED ||
        (capture->node_count != NOT_MEASURED && capture->node_count > usage->node_count))
        usage->node_count = capture->node_count;
}

static void survey_variables(void *context, const struct input *input, const void *decoded)
{
    const struct data_variables_record *record = decoded;
    data_objects_add_variables(&((struct data_survey *)context)->usage->objects,
                               input_module(input, record->module), record);
}

static void survey_accesses(void *context, const struct input *input, const void *decoded)
{
    struct data_survey *survey = context;
    const struct accesses_record *record = decoded;
    if (!access_source_name(record->source))
        return;
    struct source_totals *totals =
        record->source == ACCESS_FROM_REGISTERS ? &survey->deduced : &survey->measured;
    totals->source = record->source;
    for (size_t i = 0; i < record->rows.count; i++) {
        const struct access_row *row = &record->rows.items[i];
        const enum selection selection = select_row(survey->usage->query, input, row);
        if (selection == SELECTION_OUT)
            continue;
        totals->samples++;
        totals->hidden_samples += selection == SELECTION_HIDDEN;
        totals->gaps[row->gap] += selection == SELECTION_SHOWN;
        if (row->latency_cycles <= LATENCY_LIMIT_CYCLES)
            totals->latency_cycles += row->latency_cycles;
    }
}

static void survey_sample(void *context, const struct profile_sample *sample)
{
    const struct data_survey *survey = context;
    struct data_usage *usage = survey->usage;
    const struct profile *profile = usage->query->profile;
    if (!survey->has_capture[sample->input])
        return;
    cost_add(&usage->base, sample->cost);
    if (sample->hidden)
        usage->hidden_samples += sample->cost.samples;
    else if (profile->modules.items[stack_frame(profile, sample->stack)->module].kind ==
             MODULE_KERNEL)
        usage->kernel_samples += sample->cost.samples;
}

/* Addresses are deduced for a recording's first event, whichever the query is about. */
static void count_cpu_samples(struct data_survey *survey)
{
    struct data_usage *usage = survey->usage;
    const struct profile *profile = usage->query->profile;
    const struct input *input = profile->inputs.items;
    while (input < vector_last(&profile->inputs) && !survey->has_capture[input->index])
        input++;
    uint32_t event = 1;
    while (event < profile->events.count && !input_has_event(input, event))
        event++;
    if (event >= profile->events.count)
        return;
    query_each_sample(usage->query, event, survey_sample, survey);
    if (!profile->events.items[event].is_cpu_time)
        usage->base.weight = 0;
}

static void choose_source(struct data_survey *survey, enum address_choice choice)
{
    struct data_usage *usage = survey->usage;
    const bool is_measured =
        survey->measured.source && (choice == PREFER_HARDWARE || !survey->deduced.source);
    const struct source_totals *totals = is_measured ? &survey->measured : &survey->deduced;
    usage->has_hardware = survey->measured.source;
    memcpy(usage->gaps, totals->gaps, sizeof(usage->gaps));
    if (is_measured) {
        usage->source = totals->source;
        usage->base_latency_cycles = totals->latency_cycles;
        usage->hidden_samples = totals->hidden_samples;
    } else {
        count_cpu_samples(survey);
    }
    usage->base.samples = MAX(usage->base.samples, totals->samples);
}

struct error *data_usage_init(struct data_usage *usage, const struct query *query,
                              enum address_choice choice)
{
    static const struct record_handler handlers[] = {{&data_capture_schema, survey_capture},
                                                     {&data_variables_schema, survey_variables},
                                                     {&accesses_schema, survey_accesses}};
    const struct profile *profile = query->profile;
    *usage = (struct data_usage){query, .source = ACCESS_FROM_REGISTERS, .line_bytes = NOT_MEASURED,
                                 .node_count = NOT_MEASURED};
    if (!profile_has_accesses(profile))
        return error_no_data("%s has no data addresses. Record with: %s", profile_name(profile),
                             input_is_from_perf(profile->inputs.items)
                                 ? "perf mem record, or krecord --data"
                                 : "krecord --data -- COMMAND");
    data_objects_init(&usage->objects, profile);
    site_finder_init(&usage->sites, profile);
    AUTO_FREE bool *has_capture = NEW_ARRAY(bool, profile->inputs.count);
    struct data_survey survey = {usage, .has_capture = has_capture};
    profile_each_record(profile, handlers, ARRAY_COUNT(handlers), &survey);
    data_objects_index(&usage->objects);
    usage->line_is_assumed = usage->line_bytes == NOT_MEASURED;
    if (usage->line_is_assumed)
        usage->line_bytes = USUAL_LINE_BYTES;
    choose_source(&survey, choice);
    return usage->base.samples > usage->hidden_samples ? NULL : explain_no_samples(query);
}

void data_usage_deinit(struct data_usage *usage)
{
    data_objects_deinit(&usage->objects);
    site_finder_deinit(&usage->sites);
}

static void enter_input(struct access_pass *pass, const struct input *input)
{
    if (pass->input != input->index)
        pass->objects.count = 0;
    pass->input = input->index;
}

/* After a lost record the numbers do not follow on, and the later objects stay unknown. */
static void on_objects(void *context, const struct input *input, const void *decoded)
{
    struct access_pass *pass = context;
    const struct data_objects_record *record = decoded;
    enter_input(pass, input);
    if (record->first_object != pass->objects.count + 1)
        return;
    for (size_t i = 0; i < record->objects.count; i++) {
        struct data_object_entry entry = record->objects.items[i];
        entry.module = input_module(input, entry.module);
        entry.stack = input_stack(input, entry.stack);
        entry.name = interner_string(&pass->names, entry.name);
        vector_push(&pass->objects, (struct segment_object){entry});
    }
}

static void find_object(struct access_pass *pass, const struct input *input,
                        struct data_access *access)
{
    struct data_objects *objects = &pass->usage->objects;
    const struct access_row *row = access->row;
    const uint32_t process =
        pass->usage->query->profile->threads.items[access->thread].first_of_process;
    access->space = process;
    access->place = row->address;
    if (!row->object || row->object > pass->objects.count)
        return;
    struct segment_object *object = &pass->objects.items[row->object - 1];
    if (!object->id || object->process != process)
        object->id = data_objects_define(objects, &object->entry, process);
    object->process = process;
    access->object = data_objects_narrow(objects, object->id, row->offset);
    if (object->entry.shared_inode || object->entry.kind == DATA_KERNEL) {
        const uint64_t key[] = {key_pair(input->axis, object->id), input->first_of_host,
                                object->entry.shared_inode};
        access->space = hash_bytes(key, sizeof(key));
    }
    if (object->entry.shared_inode)
        access->place = row->offset;
}

/* The instruction's own line, unless that is a library's: then the call that led there. */
static uint32_t find_site(struct site_finder *sites, uint32_t instruction, uint32_t sample)
{
    const uint32_t own = site_of_stack(sites, instruction);
    if (!sample || site_is_own(sites, own))
        return own;
    const uint32_t caller = site_of_stack(sites, sample);
    return site_is_own(sites, caller) ? caller : own;
}

static void on_accesses(void *context, const struct input *input, const void *decoded)
{
    struct access_pass *pass = context;
    const struct query *query = pass->usage->query;
    struct site_finder *sites = &pass->usage->sites;
    const struct accesses_record *record = decoded;
    const bool is_deduced = record->source == ACCESS_FROM_REGISTERS;
    const bool is_counted = is_deduced == (pass->usage->source == ACCESS_FROM_REGISTERS);
    if (!access_source_name(record->source) || (!is_counted && !is_deduced))
        return;
    enter_input(pass, input);
    for (size_t i = 0; i < record->rows.count; i++) {
        const struct access_row *row = &record->rows.items[i];
        if (select_row(query, input, row) != SELECTION_SHOWN)
            continue;
        const uint32_t stack = input_stack(input, row->stack);
        struct data_access access = {
            row,
            axis_time_ns(input, row->time_ns),
            .thread = input_thread(input, row->thread),
            .frame = query->profile->stacks.items[stack].frame,
            .site = find_site(sites, stack, input_stack(input, row->sample_stack)),
            .loop = site_of_stack(sites, input_stack(input, row->loop_stack)),
            .is_deduced = is_deduced,
            .is_counted = is_counted};
        if (!row->gap)
            find_object(pass, input, &access);
        pass->visit(pass->context, &access);
    }
}

void data_usage_each(struct data_usage *usage, access_visitor *visit, void *context)
{
    static const struct record_handler handlers[] = {{&data_objects_schema, on_objects},
                                                     {&accesses_schema, on_accesses}};
    struct access_pass pass = {usage, visit, context};
    profile_each_record(usage->query->profile, handlers, ARRAY_COUNT(handlers), &pass);
    vector_deinit(&pass.objects);
    interner_deinit(&pass.names);
}

void data_tally_add(struct data_tally *tally, uint32_t flags, enum access_level level,
                    uint64_t latency_cycles)
{
    tally->samples++;
    if (latency_cycles <= LATENCY_LIMIT_CYCLES) {
        tally->timed_samples++;
        tally->latency_cycles += latency_cycles;
    }
    if (level == ACCESS_LEVEL_UNKNOWN)
        return;
    tally->levelled_samples++;
    tally->missed_samples += level != ACCESS_LEVEL_1;
    tally->memory_samples += level == ACCESS_LEVEL_MEMORY;
    tally->modified_samples += (flags & ACCESS_FOUND_MODIFIED) != 0;
}

double data_share_pct(const struct data_usage *usage, const struct data_tally *tally)
{
    return usage->base_latency_cycles
               ? 100 * (double)tally->latency_cycles / (double)usage->base_latency_cycles
               : 100 * (double)tally->samples / (double)usage->base.samples;
}

uint64_t data_time_ns(const struct data_usage *usage, uint64_t samples)
{
    return usage->base.weight
               ? (uint64_t)((__uint128_t)usage->base.weight * samples / usage->base.samples)
               : NOT_MEASURED;
}

const char *access_source_name(enum access_source source)
{
    switch (source) {
    case ACCESS_FROM_REGISTERS:
        return "registers";
    case ACCESS_FROM_EVENT:
        return "event";
    case ACCESS_FROM_SPE:
        return "spe";
    case ACCESS_FROM_IBS:
        return "ibs";
    default:
        return NULL;
    }
}
