#include "record/heap/java/accounts.h"

#include "common/base/clock.h"
#include "record/java/jfr/allocations.h"

#define READING_NS (100 * NS_PER_MS)

struct timed_allocation {
    uint64_t time_ns;
    uint32_t site;
    uint64_t count, bytes;
};

void java_books_deinit(struct java_books *books)
{
    vector_deinit(&books->switches_ns);
    interner_deinit(&books->class_names);
}

void java_accounts_init(struct java_accounts *accounts, struct java_books *books, uint32_t pid,
                        uint64_t time_ns)
{
    *accounts = (struct java_accounts){books, {pid}};
    heap_account_init(&accounts->account, books->book, HEAP_JAVA, time_ns);
}

void java_accounts_deinit(struct java_accounts *accounts)
{
    outer_tids_deinit(&accounts->tids);
    heap_account_deinit(&accounts->account);
    interner_deinit(&accounts->site_keys);
    vector_deinit(&accounts->totals);
    vector_deinit(&accounts->pending);
    id_map_deinit(&accounts->threads);
}

static struct session *session_of(const struct java_accounts *accounts)
{
    return accounts->books->book->session;
}

static void learn_thread(void *context, uint32_t pid, uint32_t tid)
{
    struct java_accounts *accounts = context;
    if (pid == accounts->tids.pid)
        id_map_set(&accounts->threads, tid,
                   tracker_thread(session_tracker(session_of(accounts)), pid, tid));
}

void java_accounts_learn_threads(struct java_accounts *accounts)
{
    outer_tid_of(&accounts->tids, 0);
    tracker_each_thread(session_tracker(session_of(accounts)), learn_thread, accounts);
}

static uint32_t define_stack(void *context, const struct symbol_level *levels, size_t count,
                             bool is_whole)
{
    struct java_accounts *accounts = context;
    struct tracker *tracker = session_tracker(session_of(accounts));
    if (!accounts->books->module)
        accounts->books->module = tracker_add_symbolic_module(tracker, "[java]");
    AUTO_FREE struct frame_symbol *symbols = NEW_ARRAY(struct frame_symbol, count);
    CLEANUP(captured_stack_deinit)
    struct captured_stack stack = {.root = is_whole ? STACK_EMPTY : STACK_TRUNCATED};
    for (size_t i = 0; i < count; i++) {
        symbols[i] = (struct frame_symbol){LANGUAGE_JAVA, {&levels[i], 1}};
        vector_push(&stack.frames, (struct captured_frame){{accounts->books->module}, &symbols[i]});
    }
    return count ? tracker_symbolic_stack(tracker, &stack) : 0;
}

static uint32_t site_of(struct java_accounts *accounts, struct heap_site_entry entry)
{
    entry.class_name = interner_string(&accounts->books->class_names, entry.class_name);
    const uint32_t number = interner_add(&accounts->site_keys, &entry, sizeof(entry));
    if (number > accounts->totals.count) {
        vector_add(&accounts->totals);
        vector_push(&accounts->account.sites, (struct booked_site){entry, .is_placed = true});
    }
    return number - 1;
}

static bool was_paused(const struct java_books *books, uint64_t time_ns)
{
    bool paused = false;
    VECTOR_EACH (switch_ns, &books->switches_ns)
        paused ^= *switch_ns <= time_ns;
    return paused;
}

static void add_allocation(void *context, const struct java_allocation *allocation)
{
    struct java_accounts *accounts = context;
    const uint64_t age_ns = elapsed_ns(allocation->wall_ns, clock_read_ns(CLOCK_REALTIME));
    const uint64_t time_ns =
        session_time_ns(session_of(accounts), elapsed_ns(age_ns, monotonic_ns()));
    if (was_paused(accounts->books, time_ns))
        return;
    const uint32_t thread =
        id_map_get(&accounts->threads, outer_tid_of(&accounts->tids, allocation->tid));
    const uint32_t site =
        site_of(accounts,
                (struct heap_site_entry){
                    allocation->stack, thread ?: id_map_get(&accounts->threads, accounts->tids.pid),
                    size_class_of(allocation->object_bytes), 0, allocation->class_name});
    vector_push(&accounts->pending,
                (struct timed_allocation){time_ns, site,
                                          allocation->weight_bytes / allocation->object_bytes,
                                          allocation->weight_bytes});
    accounts->sample_count += allocation->is_sampled;
    accounts->sampled_bytes += allocation->is_sampled ? allocation->weight_bytes : 0;
}

static int compare_times(const void *left, const void *right)
{
    const struct timed_allocation *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static void commit(struct heap_account *account, uint32_t flags, uint64_t time_ns)
{
    heap_account_commit(account, (struct heap_changes_record){.flags = flags,
                                                              .to_ns = time_ns,
                                                              .peak_bytes = NOT_MEASURED,
                                                              .anonymous_bytes = NOT_MEASURED});
}

/* As readings at even times would have found them. */
static void book_pending(struct java_accounts *accounts)
{
    vector_sort(&accounts->pending, compare_times);
    const struct timed_allocation *first = accounts->pending.items;
    for (size_t left = accounts->pending.count, count; left; first += count, left -= count) {
        const uint64_t from_ns = first->time_ns / READING_NS * READING_NS;
        commit(&accounts->account, 0, from_ns);
        for (count = 0; count < left && first[count].time_ns < from_ns + READING_NS; count++) {
            struct heap_totals *totals = &accounts->totals.items[first[count].site];
            totals->free_count = totals->alloc_count += first[count].count;
            totals->free_bytes = totals->alloc_bytes += first[count].bytes;
        }
        for (size_t i = 0; i < count; i++)
            heap_account_update(&accounts->account, first[i].site,
                                &accounts->totals.items[first[i].site], 0);
        commit(&accounts->account, 0, first[count - 1].time_ns);
    }
    accounts->pending.count = 0;
}

struct error *java_accounts_add_allocations(struct java_accounts *accounts, struct bytes file)
{
    struct java_books *books = accounts->books;
    struct error *error =
        jfr_read_allocations(file, &accounts->latest_chunk_ns,
                             &(struct allocation_sink){accounts, define_stack, add_allocation});
    /* The JVM sizes its buffers as it goes, and readers take the longest interval. */
    const uint64_t interval_bytes =
        MAX(accounts->sampled_bytes / MAX(accounts->sample_count, 1), 1);
    if (interval_bytes > 2 * books->interval_bytes) {
        books->interval_bytes = interval_bytes;
        heap_book_describe(
            books->book, (struct heap_capture_record){HEAP_JAVA, HEAP_MEASURES_ALLOCATED,
                                                      accounts->sample_count ? interval_bytes : 0});
    }
    book_pending(accounts);
    return error;
}

/* Nothing counts as allocated here, so what is live goes in as the opposite of what was freed. */
static void book_census(struct heap_account *account, const struct interner *classes,
                        const struct class_histogram *histogram)
{
    for (size_t i = 0; i < classes->keys.count; i++) {
        const struct bytes name = classes->keys.items[i];
        const uint32_t number = interner_find(&histogram->names, name.data, name.size);
        const struct class_total total =
            number ? histogram->totals.items[number - 1] : (struct class_total){0};
        heap_account_update(
            account, i,
            &(struct heap_totals){.free_count = -total.count, .free_bytes = -total.bytes}, 0);
    }
}

void java_accounts_add_census(struct java_accounts *accounts, const struct class_histogram *first,
                              const struct class_histogram *last, uint64_t time_ns)
{
    struct java_books *books = accounts->books;
    if (!books->describes_census)
        heap_book_describe(books->book,
                           (struct heap_capture_record){HEAP_JAVA, HEAP_MEASURES_LIVE});
    books->describes_census = true;
    CLEANUP(interner_deinit) struct interner classes = {0};
    VECTOR_EACH (name, &first->names.keys)
        interner_add(&classes, name->data, name->size);
    VECTOR_EACH (name, &last->names.keys)
        interner_add(&classes, name->data, name->size);
    CLEANUP(heap_account_deinit) struct heap_account account;
    heap_account_init(&account, books->book, HEAP_JAVA, 0);
    const uint32_t thread = id_map_get(&accounts->threads, accounts->tids.pid);
    VECTOR_EACH (name, &classes.keys)
        vector_push(&account.sites, (struct booked_site){{0, thread, 0, HEAP_SITE_IS_CENSUS,
                                                          (const char *)name->data},
                                                         .is_placed = true});
    book_census(&account, &classes, first);
    commit(&account, HEAP_OPENS, 0);
    book_census(&account, &classes, last);
    commit(&account, 0, time_ns);
}

void java_accounts_begin_segment(struct java_accounts *accounts, uint64_t time_ns)
{
    interner_deinit(&accounts->site_keys);
    accounts->site_keys = (struct interner){0};
    accounts->totals.count = accounts->account.sites.count = 0;
    heap_account_carry(&accounts->account, time_ns);
    id_map_clear(&accounts->threads);
    java_accounts_learn_threads(accounts);
}
