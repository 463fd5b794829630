/* What the heap and leaks views share, and what others read of them. */
#pragma once

#include "common/heap/heap_costs.h"
#include "report/views/wait_rows.h"

struct heap_row {
    struct site_cells site;
    struct number_cell alloc_bytes, alloc_count;
    struct number_cell live_bytes, live_count;
    struct number_cell peak_bytes;
    struct number_cell temporary_count;
    struct number_cell alloc_error_bytes, live_error_bytes, peak_error_bytes;
    const char *alloc_error, *live_error, *peak_error; /* the same, as the screen shows them */
    const char *source;
    const struct table *stack;

    const char *sizes;
    struct number_cell min_size_bytes, max_size_bytes;
    struct real_cell count_pct; /* of the fullest row's */
    struct number_cell pid, tid;
    const char *thread;
    const char *class_name;
    struct real_cell growth_bytes;
    const char *growth;
};

struct leak_row {
    const char *verdict;
    struct site_cells site;
    struct number_cell bytes, count;
    struct number_cell growth_bytes_per_s;
    struct number_cell error_bytes;
    const char *error;
    struct number_cell indirect_bytes;
    const struct table *stack;
    const char *callers; /* the nearest, for the screen */
};

/* The names of the stack's functions, root first, as far as its allocation_site(). */
const struct table *allocation_stack(struct document *document, struct allocation_finder *finder,
                                     uint32_t stack);
/* Like "±12%"; empty if it is next to exact; NULL if nothing is sampled. */
const char *error_text(struct arena *arena, const struct heap_usage *usage,
                       struct heap_amount amount);
/* Warns of what would make the figures mislead, and says how they were taken. */
void explain_heap(struct document *document, const struct heap_usage *usage);
/* How far the largest heap falls short of the largest resident size; or NOT_MEASURED. */
uint64_t unseen_bytes(const struct heap_usage *usage);
