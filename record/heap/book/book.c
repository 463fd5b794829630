#include "record/heap/book/book.h"

#define ITEMS_PER_RECORD 50000

void heap_book_describe(struct heap_book *book, struct heap_capture_record capture)
{
    session_add_lasting(book->session, &heap_capture_schema, &capture);
}

void heap_book_begin_segment(struct heap_book *book)
{
    book->site_count = 0;
}

void heap_account_init(struct heap_account *account, struct heap_book *book,
                       enum heap_source source, uint64_t time_ns)
{
    *account = (struct heap_account){book, source, ++book->account_count, .committed_ns = time_ns};
}

void heap_account_deinit(struct heap_account *account)
{
    vector_deinit(&account->sites);
    vector_deinit(&account->new_sites);
    vector_deinit(&account->changes);
    vector_deinit(&account->leaks);
}

bool booked_site_differs(const struct booked_site *site, const struct heap_totals *totals)
{
    return memcmp(&site->written, totals, sizeof(*totals)) != 0;
}

static void add_change(struct heap_account *account, struct booked_site *site,
                       struct heap_change change)
{
    if (!site->id) {
        site->id = ++account->book->site_count;
        vector_push(&account->new_sites, site->entry);
    }
    const bool starts_record = account->changes.count % ITEMS_PER_RECORD == 0;
    change.site_step = (int64_t)site->id - (starts_record ? 0 : account->last_id);
    account->last_id = site->id;
    vector_push(&account->changes, change);
}

void heap_account_update(struct heap_account *account, size_t index,
                         const struct heap_totals *totals, int64_t above_bytes)
{
    struct booked_site *site = &account->sites.items[index];
    const struct heap_totals old = site->written;
    struct heap_change change = {.alloc_count = totals->alloc_count - old.alloc_count,
                                 .alloc_bytes = totals->alloc_bytes - old.alloc_bytes,
                                 .temporary_count = totals->temporary_count - old.temporary_count,
                                 .above_bytes = above_bytes};
    change.kept_count = (int64_t)(change.alloc_count - (totals->free_count - old.free_count));
    change.kept_bytes = (int64_t)(change.alloc_bytes - (totals->free_bytes - old.free_bytes));
    if (above_bytes || booked_site_differs(site, totals))
        add_change(account, site, change);
    site->written = *totals;
}

static void write_sites(struct heap_account *account)
{
    const size_t count = account->new_sites.count;
    for (size_t at = 0; at < count; at += ITEMS_PER_RECORD)
        writer_add(session_writer(account->book->session), &heap_sites_schema,
                   &(struct heap_sites_record){
                       .heap = account->id,
                       .source = account->source,
                       .first_site = (uint32_t)(account->book->site_count - count + at + 1),
                       .sites = {account->new_sites.items + at, MIN(count - at, ITEMS_PER_RECORD)},
                   });
    vector_deinit(&account->new_sites);
}

void heap_account_commit(struct heap_account *account, struct heap_changes_record reading)
{
    const size_t count = account->changes.count;
    const uint32_t flags = reading.flags;
    reading.heap = account->id;
    reading.from_ns = account->committed_ns;
    reading.to_ns = account->committed_ns = MAX(reading.to_ns, reading.from_ns);
    if (!count && !(flags & (HEAP_ENDS | HEAP_HAD_PEAK)) && reading.anonymous_bytes == NOT_MEASURED)
        return;
    write_sites(account);
    vector_reserve(&account->changes, 1);
    for (size_t at = 0; !at || at < count; at += ITEMS_PER_RECORD) {
        reading.flags = flags | (count - at > ITEMS_PER_RECORD ? HEAP_GOES_ON : 0);
        reading.changes.items = account->changes.items + at;
        reading.changes.count = MIN(count - at, ITEMS_PER_RECORD);
        writer_add(session_writer(account->book->session), &heap_changes_schema, &reading);
    }
    account->changes.count = 0;
}

void heap_account_add_leak(struct heap_account *account, struct heap_leak leak)
{
    leak.site = account->sites.items[leak.site].id;
    if (leak.site)
        vector_push(&account->leaks, leak);
}

void heap_account_commit_scan(struct heap_account *account, uint32_t other_threads)
{
    const size_t count = account->leaks.count;
    vector_reserve(&account->leaks, 1);
    for (size_t at = 0; !at || at < count; at += ITEMS_PER_RECORD)
        writer_add(session_writer(account->book->session), &heap_scan_schema,
                   &(struct heap_scan_record){
                       account->id,
                       account->committed_ns,
                       other_threads,
                       {account->leaks.items + at, MIN(count - at, ITEMS_PER_RECORD)},
                   });
    account->leaks.count = 0;
}

void heap_account_carry(struct heap_account *account, uint64_t time_ns)
{
    struct session *session = account->book->session;
    VECTOR_EACH (site, &account->sites) {
        const struct heap_change live = {
            .kept_count = (int64_t)(site->written.alloc_count - site->written.free_count),
            .kept_bytes = (int64_t)(site->written.alloc_bytes - site->written.free_bytes)};
        site->id = 0;
        site->is_placed &= live.kept_count || live.kept_bytes;
        if (!site->is_placed)
            continue;
        site->entry.stack = session_carry_stack(session, site->entry.stack);
        site->entry.thread = session_carry_thread(session, site->entry.thread);
        add_change(account, site, live);
    }
    account->committed_ns = time_ns;
    heap_account_commit(account, (struct heap_changes_record){.flags = HEAP_OPENS,
                                                              .peak_bytes = NOT_MEASURED,
                                                              .anonymous_bytes = NOT_MEASURED});
}
