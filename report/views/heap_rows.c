#include "report/views/heap_rows.h"

#include "common/query/filter.h"

#define LEAST_SHOWN_ERROR_PCT 0.5
/* An allocator's headers and rounding, and exact mode's own table. */
#define OVERHEAD_PER_BLOCK_BYTES 80
#define LEAST_UNSEEN_BYTES (32 * MIB)

const struct table *allocation_stack(struct document *document, struct allocation_finder *finder,
                                     uint32_t stack)
{
    allocation_site(finder, stack);
    return site_stack_list(document, &finder->sites, stack);
}

const char *error_text(struct arena *arena, const struct heap_usage *usage,
                       struct heap_amount amount)
{
    const double pct = 100 * heap_amount_error(amount) / amount.bytes;
    if (!heap_is_sampled(usage))
        return NULL;
    return pct >= LEAST_SHOWN_ERROR_PCT ? arena_format(arena, "±%.0f%%", pct) : "";
}

uint64_t unseen_bytes(const struct heap_usage *usage)
{
    const struct query *query = usage->query;
    VECTOR_EACH (input, &query->profile->inputs)
        if (input->status->paused_ns)
            return NOT_MEASURED;
    if (usage->anonymous_bytes == NOT_MEASURED || filters_threads(query) || filters_stacks(query))
        return NOT_MEASURED;
    return heap_whole((double)usage->anonymous_bytes - usage->largest_peak_bytes);
}

static void warn_of_unseen(struct document *document, const struct heap_usage *usage)
{
    const uint64_t unseen = unseen_bytes(usage);
    const double explained = usage->largest_peak_bytes + LEAST_UNSEEN_BYTES +
                             heap_total(usage, HEAP_PEAK).count * OVERHEAD_PER_BLOCK_BYTES;
    if (unseen == NOT_MEASURED || (usage->has_own_malloc ? !unseen : (double)unseen < explained))
        return;
    document_warn(
        document, "heap-unseen",
        "the heap that was seen, at most %s, falls %s short of the %s of anonymous memory "
        "that was resident. %s. --heap -p PID shows which stacks touch it",
        format_size(heap_whole(usage->largest_peak_bytes)).text, format_size(unseen).text,
        format_size(usage->anonymous_bytes).text,
        usage->has_own_malloc
            ? "The program has an allocator of its own"
            : "The rest is in an allocator that cannot be seen, in globals or stacks, or "
              "was freed and not given back");
}

void explain_heap(struct document *document, const struct heap_usage *usage)
{
    warn_of_unseen(document, usage);
    if (usage->query->options->cpus.count)
        document_warn(document, "filter-ignored", "--cpu does not apply: memory is on no CPU");
    if (usage->source == HEAP_JAVA)
        document_footnote(document, "What is live in a Java heap is known only by class, and only "
                                    "with krecord --java-heap: see --by class.");
    if (heap_is_sampled(usage))
        document_footnote(document,
                          "Estimated from a sample in every %s; ± is 99%% sure. A site with less "
                          "than %s may be missing.",
                          format_size(usage->interval_bytes[usage->source]).text,
                          format_size(5 * usage->interval_bytes[usage->source]).text);
}
