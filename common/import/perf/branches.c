#include "common/import/perf/branches.h"

#include "common/perf_event/branch_stack.h"

#define INTERVAL_NS (500 * NS_PER_MS)

void perf_branches_deinit(struct perf_branches *branches)
{
    site_table_deinit(&branches->sites);
}

static void write_interval(struct perf_branches *branches, uint64_t to_ns)
{
    site_table_write(&branches->sites, builder_writer(branches->conversion->builder),
                     (struct branch_sites_record){.from_ns = branches->from_ns,
                                                  .to_ns = to_ns,
                                                  .instructions = NOT_MEASURED});
    branches->from_ns = to_ns;
}

static void add_branch(void *context, const struct taken_branch *branch)
{
    struct perf_branches *branches = context;
    const struct raw_stack place = {.pid = branches->sampled->pid,
                                    .tid = branches->sampled->tid,
                                    .ip = branch->address,
                                    .in_kernel = branch->address >> 63};
    branches->judged_count++;
    site_table_add(&branches->sites,
                   (struct branch_site_row){.stack = tracker_leaf(branches->tracker, &place),
                                            .thread = branches->thread,
                                            .kind = branch->kind,
                                            .executed = 1,
                                            .mispredicted = branch->mispredicted,
                                            .sightings = 1});
}

void perf_branches_add(struct perf_branches *branches, const struct file_event *event,
                       const struct perf_sample *sample, uint32_t thread)
{
    if (!sample->branches.size || file_event_has_call_branches(event))
        return;
    if (sample->time_ns >= branches->from_ns + INTERVAL_NS) {
        write_interval(branches, branches->from_ns + INTERVAL_NS);
        branches->from_ns = sample->time_ns - sample->time_ns % INTERVAL_NS;
    }
    branches->entry_count += sample->branches.size / sizeof(struct perf_branch_entry);
    branches->is_filtered |= !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_ANY);
    branches->sampled = &sample->stack;
    branches->thread = thread;
    branch_stack_decode(sample->branches, 0, add_branch, branches);
}

void perf_branches_finish(struct perf_branches *branches, uint64_t time_ns)
{
    struct conversion *conversion = branches->conversion;
    if (branches->entry_count && !branches->judged_count)
        conversion_note(conversion, NOTE_NO_BRANCHES,
                        "the branch stacks do not say which branches were mispredicted, so they "
                        "were left out");
    if (!branches->judged_count)
        return;
    write_interval(branches, MIN(time_ns, branches->from_ns + INTERVAL_NS));
    writer_add(builder_writer(conversion->builder), &branch_source_schema,
               &(struct branch_source_record){BRANCH_SOURCE_STACK});
    conversion_note(conversion, NOTE_BRANCH_ENTRIES,
                    "branch counts are the entries of the sampled branch stacks%s, not estimates "
                    "of all the branches that were taken",
                    branches->is_filtered ? ", of the kinds that perf was told to keep" : "");
}
