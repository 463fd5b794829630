#include "common/io/flows.h"

#include "common/base/clock.h"
#include "common/format/size_class.h"
#include "common/profile/passes.h"
#include "common/query/filter.h"

const char *io_operation_name(enum io_operation operation)
{
    static const char *const names[IO_OPERATION_COUNT] = {"read", "write", "sync", "discard"};
    return names[operation];
}

const char *io_kind_name(enum io_target_kind kind)
{
    static const char *const names[IO_TARGET_KIND_COUNT] = {
        "other", "file", "pipe", "tcp", "udp", "unix", "socket", "device", "disk"};
    return names[kind];
}

void io_total_deinit(struct io_total *total)
{
    histogram_deinit(&total->latency);
}

void io_total_add(struct io_total *sum, const struct io_total *part)
{
    sum->calls += part->calls;
    sum->bytes += part->bytes;
    sum->wait_ns += part->wait_ns;
    sum->longest_ns = MAX(sum->longest_ns, part->longest_ns);
    histogram_merge(&sum->latency, &part->latency);
}

uint64_t io_percentile_ns(const struct io_total *total, double pct)
{
    const uint64_t found_ns = histogram_percentile_ns(&total->latency, pct);
    return found_ns == NOT_MEASURED ? found_ns : MIN(found_ns, total->longest_ns);
}

struct io_pass {
    struct io_flows *flows;
    struct interner target_keys;
    struct id_map targets_by_id; /* of the present input */
    uint32_t input;
    struct interner flow_keys;
    u32_vector places; /* of each of those in its list */
};

static void enter_input(struct io_pass *pass, const struct input *input)
{
    if (pass->input != input->index)
        id_map_clear(&pass->targets_by_id);
    pass->input = input->index;
}

static const char *optional_name(struct io_flows *flows, const char *name)
{
    return *name ? interner_string(&flows->names, name) : NULL;
}

static void on_target(void *context, const struct input *input, const void *decoded)
{
    struct io_pass *pass = context;
    struct io_flows *flows = pass->flows;
    const struct io_target_record *record = decoded;
    enter_input(pass, input);
    const struct io_target target = {
        record->kind < IO_TARGET_KIND_COUNT ? record->kind : IO_TARGET_OTHER,
        interner_string(&flows->names, record->name), optional_name(flows, record->local),
        optional_name(flows, record->disk)};
    const uintptr_t key[] = {target.kind, (uintptr_t)target.name, (uintptr_t)target.local,
                             (uintptr_t)target.disk};
    const uint32_t number = interner_add(&pass->target_keys, key, sizeof(key));
    if (number == flows->targets.count)
        vector_push(&flows->targets, target);
    id_map_set(&pass->targets_by_id, record->id, number);
}

static struct io_total *total_of(struct io_pass *pass, io_flow_vector *list, struct io_flow_key key)
{
    const uint32_t number = interner_add(&pass->flow_keys, &key, sizeof(key));
    if (number > pass->places.count) {
        vector_push(&pass->places, (uint32_t)list->count);
        vector_push(list, (struct io_flow){key});
    }
    return &list->items[pass->places.items[number - 1]].total;
}

/* Completes the key. NULL if the filters remove it. */
static io_flow_vector *list_of(struct io_flows *flows, const struct input *input,
                               const struct io_tally *tally, struct io_flow_key *key)
{
    if (flows->targets.items[key->target].kind == IO_TARGET_DISK) {
        key->host = input->first_of_host;
        return &flows->requests;
    }
    key->thread = input_thread(input, tally->thread);
    key->stack = tally->stack ? input_stack(input, tally->stack) : STACK_TRUNCATED;
    const enum selection selection = filter_stack(flows->query, key->stack);
    if (selection == SELECTION_OUT || !filter_thread(flows->query, key->thread))
        return NULL;
    return selection == SELECTION_SHOWN ? &flows->shown : &flows->hidden;
}

static void add_tally(struct io_pass *pass, const struct input *input, uint64_t from_ns,
                      const struct io_tally *tally)
{
    const uint64_t first_ns = from_ns + tally->first_us * NS_PER_US;
    const double share =
        filter_share(pass->flows->query, input, first_ns, first_ns + tally->span_us * NS_PER_US);
    if (tally->operation >= IO_OPERATION_COUNT || tally->size_class >= SIZE_CLASS_LIMIT ||
        !share_of(tally->calls, share))
        return;
    struct io_flow_key key = {.target = id_map_get(&pass->targets_by_id, tally->target),
                              .operation = tally->operation,
                              .flags = tally->flags,
                              .size_class = tally->size_class};
    io_flow_vector *list = list_of(pass->flows, input, tally, &key);
    if (!list)
        return;
    struct io_total *total = total_of(pass, list, key);
    total->calls += share_of(tally->calls, share);
    total->bytes += share_of(tally->bytes, share);
    total->wait_ns += share_of(tally->wait_ns, share);
    total->longest_ns = MAX(total->longest_ns, tally->longest_ns);
    histogram_add_packed(&total->latency, tally->histogram.items, tally->histogram.count,
                         tally->longest_ns, share);
}

static void on_calls(void *context, const struct input *input, const void *decoded)
{
    struct io_pass *pass = context;
    const struct io_calls_record *record = decoded;
    enter_input(pass, input);
    pass->flows->lost_calls += record->lost_calls;
    for (size_t i = 0; i < record->tallies.count; i++)
        add_tally(pass, input, record->from_ns, &record->tallies.items[i]);
}

static void on_bypass(void *context, UNUSED const struct input *input, const void *decoded)
{
    struct io_flows *flows = ((struct io_pass *)context)->flows;
    const struct io_bypass_record *record = decoded;
    if (record->bypass < IO_BYPASS_COUNT)
        flows->bypasses |= 1U << record->bypass;
    if (record->bypass == IO_BY_MAPPING)
        interner_string(&flows->mapped_files, record->path);
}

bool profile_has_io_calls(const struct profile *profile)
{
    return profile_has_records(profile, RECORD_IO_CALLS);
}

struct error *io_flows_init(struct io_flows *flows, const struct query *query)
{
    static const struct record_handler handlers[] = {{&io_target_schema, on_target},
                                                     {&io_calls_schema, on_calls},
                                                     {&io_bypass_schema, on_bypass}};
    const struct profile *profile = query->profile;
    *flows = (struct io_flows){query};
    if (!profile_has_io_calls(profile))
        return profile_has_records(profile, RECORD_IO_DISKS)
                   ? error_no_data("%s has no reads or writes, as krecord could not use BPF. "
                                   "'kreport io --by device' shows its disks",
                                   profile_name(profile))
                   : error_no_data("%s has no reads or writes. Record them with: krecord --io",
                                   profile_name(profile));
    vector_push(&flows->targets, (struct io_target){.name = "[unknown]"});
    struct io_pass pass = {flows};
    profile_each_record(profile, handlers, ARRAY_COUNT(handlers), &pass);
    interner_deinit(&pass.target_keys);
    id_map_deinit(&pass.targets_by_id);
    interner_deinit(&pass.flow_keys);
    vector_deinit(&pass.places);
    return NULL;
}

static void list_deinit(io_flow_vector *list)
{
    VECTOR_EACH (flow, list)
        io_total_deinit(&flow->total);
    vector_deinit(list);
}

void io_flows_deinit(struct io_flows *flows)
{
    list_deinit(&flows->shown);
    list_deinit(&flows->hidden);
    list_deinit(&flows->requests);
    vector_deinit(&flows->targets);
    interner_deinit(&flows->mapped_files);
    interner_deinit(&flows->names);
}

struct error *io_explain_empty(const struct io_flows *flows)
{
    if (filter_narrows(flows->query) || flows->hidden.count)
        return filter_explain_empty(flows->query, "reads or writes");
    return error_no_data("the program made no call that reads, writes or syncs");
}
