#include "record/heap/ledger_reader.h"

static struct session *session_of(const struct ledger_reader *reader)
{
    return reader->account.book->session;
}

struct ledger_reader *ledger_reader_create(struct injection *injection, uint32_t pid,
                                           uint32_t chunk, struct heap_book *book,
                                           enum heap_source source)
{
    struct ledger_reader *reader = NEW(struct ledger_reader);
    reader->injection = injection;
    reader->pid = pid;
    reader->head = &((struct ledger_chunk *)injection_spare(injection, chunk))->head;
    reader->started_ns = session_time_ns(book->session, LOAD(reader->head->started_ns));
    vector_push(&reader->chunks, chunk);
    heap_account_init(&reader->account, book, source, reader->started_ns);
    return reader;
}

void ledger_reader_destroy(struct ledger_reader *reader)
{
    heap_account_deinit(&reader->account);
    vector_deinit(&reader->chunks);
    vector_deinit(&reader->sites);
    vector_deinit(&reader->nodes);
    free(reader);
}

static void place_site(struct ledger_reader *reader, size_t index)
{
    const struct read_site *site = &reader->sites.items[index];
    struct booked_site *booked = &reader->account.sites.items[index];
    struct tracker *tracker = session_tracker(session_of(reader));
    uint64_t returns[HEAP_DEPTH_LIMIT];
    size_t depth = 0;
    for (uint32_t at = site->innermost; at; at = reader->nodes.items[at - 1].caller)
        returns[depth++] = reader->nodes.items[at - 1].address;
    booked->entry.stack =
        injection_stack(reader->injection, reader->pid, returns, depth, site->is_whole && depth);
    booked->entry.thread = site->tid ? tracker_thread(tracker, reader->pid, site->tid) : 0;
    booked->is_placed = true;
}

/* False if it makes no sense. `fixed` is a copy of all but its addresses. */
static bool add_site(struct ledger_reader *reader, const struct ledger_site *shared,
                     const struct ledger_site *fixed)
{
    struct read_site site = {shared, 0, fixed->tid,
                             (uint32_t)(reader->chunks.count - 1) << SITE_WORD_BITS |
                                 reader->read_words,
                             .is_whole = fixed->flags & SITE_IS_WHOLE};
    if (fixed->shared_depth + fixed->own_depth > HEAP_DEPTH_LIMIT)
        return false;
    if (fixed->shared_depth) {
        if (fixed->base >= reader->sites.count ||
            reader->sites.items[fixed->base].depth < fixed->shared_depth)
            return false;
        const struct read_site *base = &reader->sites.items[fixed->base];
        site.innermost = base->innermost;
        for (size_t depth = base->depth; depth > fixed->shared_depth; depth--)
            site.innermost = reader->nodes.items[site.innermost - 1].caller;
    }
    for (size_t i = 0; i < fixed->own_depth; i++) {
        vector_push(&reader->nodes, (struct return_node){LOAD(shared->returns[i]), site.innermost});
        site.innermost = (uint32_t)reader->nodes.count;
    }
    site.depth = fixed->shared_depth + fixed->own_depth;
    vector_push(&reader->sites, site);
    vector_add(&reader->account.sites)->entry = (struct heap_site_entry){
        .size_class = fixed->size_class,
        .flags = fixed->flags & SITE_IS_MAPPING ? HEAP_SITE_IS_MAPPING : 0};
    if (site.depth)
        place_site(reader, reader->sites.count - 1);
    return true;
}

static bool define_in_chunk(struct ledger_reader *reader, const struct ledger_chunk *chunk,
                            uint64_t time_ns)
{
    const size_t count = count_up_to(&chunk->word_count, CHUNK_WORD_LIMIT);
    while (reader->read_words + site_words(0) <= count) {
        const struct ledger_site *shared =
            (const struct ledger_site *)&chunk->words[reader->read_words];
        const struct ledger_site fixed = SNAPSHOT(*shared);
        if (session_time_ns(session_of(reader), fixed.born_ns) > time_ns ||
            reader->read_words + site_words(fixed.own_depth) > count ||
            !add_site(reader, shared, &fixed))
            return false;
        reader->read_words += site_words(fixed.own_depth);
    }
    return true;
}

bool ledger_reader_define(struct ledger_reader *reader, uint64_t time_ns)
{
    for (;;) {
        const struct ledger_chunk *chunk =
            injection_spare(reader->injection, *vector_last(&reader->chunks));
        const uint32_t next = LOAD_ACQUIRE(chunk->next);
        if (!define_in_chunk(reader, chunk, time_ns))
            return false;
        if (!next || !injection_spare(reader->injection, next - 1) ||
            reader->chunks.count == LEDGER_CHUNK_LIMIT)
            return true;
        vector_push(&reader->chunks, next - 1);
        reader->read_words = 0;
    }
}

static uint64_t whole_blocks(uint64_t parts)
{
    return (parts + COUNT_PARTS / 2) / COUNT_PARTS;
}

/* Frees are read first, so that none is seen without its allocation. */
static struct heap_totals read_totals(const struct site_totals *shared)
{
    struct heap_totals totals;
    totals.temporary_count = whole_blocks(LOAD_ACQUIRE(shared->temporary_parts));
    totals.free_bytes = LOAD_ACQUIRE(shared->free_bytes);
    totals.free_count = whole_blocks(LOAD_ACQUIRE(shared->free_parts));
    totals.alloc_bytes = LOAD_ACQUIRE(shared->alloc_bytes);
    totals.alloc_count = whole_blocks(LOAD_ACQUIRE(shared->alloc_parts));
    return totals;
}

static void read_site(struct ledger_reader *reader, size_t index, uint64_t peak_number)
{
    const struct ledger_site *shared = reader->sites.items[index].shared;
    const struct booked_site *booked = &reader->account.sites.items[index];
    const struct heap_totals totals = read_totals(&shared->totals);
    int64_t above_bytes = 0;
    if (peak_number && LOAD_ACQUIRE(shared->peak_number) >= peak_number)
        above_bytes =
            (int64_t)(LOAD(shared->peak_bytes) - (totals.alloc_bytes - totals.free_bytes));
    if (!above_bytes && !booked_site_differs(booked, &totals))
        return;
    if (!booked->is_placed)
        place_site(reader, index);
    heap_account_update(&reader->account, index, &totals, above_bytes);
}

static void read_leaks(struct ledger_reader *reader)
{
    for (uint32_t i = 0; i < reader->sites.count; i++) {
        const struct ledger_site *shared = reader->sites.items[i].shared;
        const struct heap_leak leak = {i, LOAD(shared->unreachable_count),
                                       LOAD(shared->unreachable_bytes),
                                       LOAD(shared->indirect_bytes)};
        if (leak.count)
            heap_account_add_leak(&reader->account, leak);
    }
    heap_account_commit_scan(&reader->account, LOAD(reader->head->other_threads));
}

/* A peak that passes while it is read, or that has sites not yet known, is read again next time. */
void ledger_reader_read(struct ledger_reader *reader, uint64_t time_ns, uint32_t flags,
                        uint64_t anonymous_bytes)
{
    const uint32_t shared_flags = LOAD_ACQUIRE(reader->head->flags);
    const uint64_t peak_number = LOAD_ACQUIRE(reader->head->peak_number);
    const uint64_t peak_bytes = LOAD(reader->head->peak_bytes);
    const bool had_peak = peak_number != reader->peak_number;
    if (ledger_reader_define(reader, time_ns))
        reader->peak_number = peak_number;
    for (size_t i = 0; i < reader->sites.count; i++)
        read_site(reader, i, had_peak ? peak_number : 0);
    flags |=
        (had_peak ? HEAP_HAD_PEAK : 0) | (shared_flags & LEDGER_OWN_MALLOC ? HEAP_OWN_MALLOC : 0);
    heap_account_commit(&reader->account,
                        (struct heap_changes_record){.flags = flags,
                                                     .to_ns = time_ns,
                                                     .peak_bytes = peak_bytes ?: NOT_MEASURED,
                                                     .anonymous_bytes = anonymous_bytes});
    if (flags & HEAP_ENDS && shared_flags & LEDGER_SCANNED)
        read_leaks(reader);
}

static int compare_reference(const void *reference, const void *site)
{
    return COMPARE(*(const uint32_t *)reference, ((const struct read_site *)site)->reference);
}

uint32_t ledger_reader_stack(struct ledger_reader *reader, uint32_t reference)
{
    const struct read_site *site =
        reader->sites.count ? bsearch(&reference, reader->sites.items, reader->sites.count,
                                      sizeof(*site), compare_reference)
                            : NULL;
    if (!site || !site->depth)
        return 0;
    const size_t index = (size_t)(site - reader->sites.items);
    if (!reader->account.sites.items[index].is_placed)
        place_site(reader, index);
    return reader->account.sites.items[index].entry.stack;
}

void ledger_reader_begin_segment(struct ledger_reader *reader, uint64_t time_ns)
{
    reader->peak_number = LOAD_ACQUIRE(reader->head->peak_number);
    STORE(reader->head->peak_bytes, 0);
    heap_account_carry(&reader->account, time_ns);
}
