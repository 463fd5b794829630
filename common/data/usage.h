/* The loads and stores that a query leaves: how many have an address, and each in its turn. */
#pragma once

#include "common/data/objects.h"
#include "common/query/query.h"

#define LONGEST_LINE_BYTES 256

/* CPU samples tell where the time goes. The hardware sees more, but picks accesses as they come. */
enum address_choice {
    PREFER_HARDWARE,
    PREFER_REGISTERS,
};

struct data_tally {
    uint64_t samples;
    uint64_t timed_samples, latency_cycles;
    uint64_t levelled_samples; /* whose level is known; the next three are of those */
    uint64_t missed_samples, memory_samples, modified_samples;
};

/* With the profile's ids. */
struct data_access {
    const struct access_row *row;
    uint64_t time_ns;
    uint64_t space, place; /* equal for the same byte, also from another process */
    uint32_t thread;
    uint32_t frame; /* of the instruction */
    uint32_t site;  /* a location in the program's own code */
    uint32_t loop;  /* a location too, with a stride */
    uint32_t object;
    bool is_deduced;
    bool is_counted; /* else it only tells its stride, beside the hardware's accesses */
};

struct data_usage {
    const struct query *query;
    struct data_objects objects;
    struct site_finder sites;
    enum access_source source;
    bool has_hardware; /* whether or not that was chosen */
    uint64_t line_bytes;
    bool line_is_assumed;
    uint64_t node_count; /* or NOT_MEASURED */

    struct cost base; /* 100%: the CPU samples, or the hardware's. It weighs CPU time, or nothing */
    uint64_t base_latency_cycles;
    uint64_t kernel_samples;  /* of the CPU's */
    uint64_t hidden_samples;  /* by --focus and --ignore */
    uint64_t gaps[GAP_COUNT]; /* GAP_NONE counts those with an address */
};

/* An ERROR_NO_DATA if nothing was recorded, or is left. Initialises it even then. */
MUST_CHECK struct error *data_usage_init(struct data_usage *usage, const struct query *query,
                                         enum address_choice choice);
void data_usage_deinit(struct data_usage *usage);
#define AUTO_DATA_USAGE CLEANUP(data_usage_deinit)

/* One pass. The objects grow meanwhile. */
typedef void access_visitor(void *context, const struct data_access *access);
void data_usage_each(struct data_usage *usage, access_visitor *visit, void *context);

void data_tally_add(struct data_tally *tally, uint32_t flags, enum access_level level,
                    uint64_t latency_cycles);
/* What ranks it, from 0 to 100: its share of the latency where that is measured, else of samples.
 */
double data_share_pct(const struct data_usage *usage, const struct data_tally *tally);
/* NOT_MEASURED unless the samples are of CPU time. */
uint64_t data_time_ns(const struct data_usage *usage, uint64_t samples);
const char *access_source_name(enum access_source source);

static inline bool access_writes(uint32_t flags)
{
    return flags & (ACCESS_STORES | ACCESS_IS_ATOMIC | ACCESS_IS_STORED_BACK);
}
