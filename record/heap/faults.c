#include "record/heap/faults.h"

#include "common/base/file.h"
#include "common/base/id_map.h"

#include <unistd.h>

#define STACK_COPY_BYTES (32 * KIB)

struct page_faults {
    struct heap_account account;
    uint64_t period_pages;
    struct id_map sites; /* by stack and thread: the index plus one */
    u64_vector pages;    /* by site */
};

static void count_fault(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct page_faults *faults = context;
    struct tracker *tracker = session_tracker(faults->account.book->session);
    const struct raw_stack *raw = &sample->stack;
    const struct heap_site_entry entry = {tracker_certain_stack(tracker, raw),
                                          tracker_thread(tracker, raw->pid, raw->tid)};
    const uint32_t number = id_map_intern(&faults->sites, key_pair(entry.stack, entry.thread),
                                          (uint32_t)faults->pages.count + 1);
    if (number > faults->pages.count) {
        vector_push(&faults->pages, 0);
        vector_push(&faults->account.sites, (struct booked_site){entry, .is_placed = true});
    }
    faults->pages.items[number - 1] += faults->period_pages;
}

static void note_loss(void *context, UNUSED uint64_t time_ns, UNUSED uint64_t count)
{
    session_note(((struct page_faults *)context)->account.book->session, "heap-faults-lost",
                 "the kernel dropped samples of page faults, so the heap's figures are too low. "
                 "Lengthen --heap-interval");
}

static void note_huge_pages(struct session *session)
{
    AUTO_FREE char *setting = file_read_text("/sys/kernel/mm/transparent_hugepage/enabled");
    if (setting && strstr(setting, "[always]"))
        session_note(session, "heap-huge-pages",
                     "transparent huge pages are on, and a fault that gets one counts as a small "
                     "page, so large buffers are understated. Launch a dynamically linked program "
                     "with --heap to see them");
}

/*
 * The kernel's period is fixed. One with a factor in common with the faults of a loop would show
 * only some of them, so this is the largest odd prime up to `pages`, or 1.
 */
static uint64_t period_out_of_step(uint64_t pages)
{
    for (uint64_t period = pages; period > 2; period--) {
        uint64_t factor = 2;
        while (factor * factor <= period && period % factor)
            factor++;
        if (factor * factor > period)
            return period;
    }
    return 1;
}

struct error *page_faults_create(struct heap_book *book, uint64_t interval_bytes,
                                 struct page_faults **created)
{
    const uint64_t page_bytes = (uint64_t)getpagesize();
    struct page_faults *faults = *created = NEW(struct page_faults);
    faults->period_pages = period_out_of_step(interval_bytes / page_bytes);
    heap_account_init(&faults->account, book, HEAP_PAGE_FAULTS, 0);
    heap_book_describe(book, (struct heap_capture_record){
                                 HEAP_PAGE_FAULTS, HEAP_MEASURES_ALLOCATED,
                                 faults->period_pages > 1 ? faults->period_pages * page_bytes : 0});
    note_huge_pages(book->session);
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = faults->period_pages,
        .exclude_kernel = session_target(book->session)->scope == SCOPE_USER,
        .exclude_callchain_kernel = true,
    };
    const struct event_request request = {
        .name = "page faults",
        .attrs = &attr,
        .attr_count = 1,
        .ring = RING_STACKS,
        .stack_bytes = STACK_COPY_BYTES,
        .context = faults,
        .on_sample = count_fault,
        .on_lost = note_loss,
    };
    return session_open_events(book->session, &request, NULL);
}

void page_faults_destroy(struct page_faults *faults)
{
    if (!faults)
        return;
    heap_account_deinit(&faults->account);
    id_map_deinit(&faults->sites);
    vector_deinit(&faults->pages);
    free(faults);
}

void page_faults_flush(struct page_faults *faults, uint64_t time_ns)
{
    const uint64_t page_bytes = (uint64_t)getpagesize();
    for (size_t i = 0; i < faults->pages.count; i++) {
        const uint64_t pages = faults->pages.items[i];
        heap_account_update(&faults->account, i, &(struct heap_totals){pages, pages * page_bytes},
                            0);
    }
    heap_account_commit(&faults->account,
                        (struct heap_changes_record){.to_ns = time_ns,
                                                     .peak_bytes = NOT_MEASURED,
                                                     .anonymous_bytes = NOT_MEASURED});
}

void page_faults_begin_segment(struct page_faults *faults, uint64_t time_ns)
{
    id_map_clear(&faults->sites);
    faults->pages.count = faults->account.sites.count = 0;
    heap_account_carry(&faults->account, time_ns);
}
