#include "record/heap/ledgers.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/id_map.h"
#include "common/cli/units.h"
#include "record/heap/ledger_reader.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* With very many sites readings grow rarer, so that they take at most 5% of a CPU. */
#define TIME_PER_COST 20
#define LONGEST_REST_NS (2 * NS_PER_S)
#define RESIDENT_REST_NS (500 * NS_PER_MS)

struct open_ledger {
    struct ledger_reader *reader;
    uint64_t resident_due_ns;
    bool was_missing; /* its process, when that was last looked for */
};

struct ledgers {
    struct injection *injection;
    struct heap_header *header;
    struct heap_book *book;
    enum heap_source source;
    VECTOR(struct open_ledger) open;
    bool is_open[CHUNK_LIMIT];
    struct id_map thread_counts; /* by pid */
    uint64_t due_ns;
    uint32_t seen_flags; /* enum ledger_flag */
};

static void note_flags(struct ledgers *ledgers)
{
    struct session *session = ledgers->book->session;
    const uint32_t refused = LOAD(ledgers->header->processes_without_ledger);
    if (ledgers->seen_flags & LEDGER_OWN_MALLOC)
        session_note(session, "heap-own-allocator",
                     "a program has an allocator linked into it, so its calls of malloc() cannot "
                     "be seen, only what that maps. Link the allocator as a shared library");
    if (ledgers->seen_flags & LEDGER_FULL)
        session_note(session, "heap-full",
                     "there was no room for more stacks, so some allocations have none, and "
                     "nothing is found unreachable. Use --heap=sample, or a longer interval");
    if (ledgers->seen_flags & LEDGER_MISSED)
        session_note(session, "heap-missed",
                     "some calls were not counted, and so nothing is found unreachable: a signal "
                     "handler interrupted the counting and allocated or never returned, or memory "
                     "ran out");
    if (refused)
        session_note(session, "heap-no-ledger",
                     "allocations were not counted in %s, for lack of shared memory. "
                     "Raise ulimit -v or -l, or use -p",
                     format_counted(refused, "processes").text);
}

/* Its process is gone, so nobody writes its chunks any more. */
static void close_ledger(struct ledgers *ledgers, size_t index, uint64_t time_ns)
{
    struct ledger_reader *reader = ledgers->open.items[index].reader;
    ledger_reader_define(reader, UINT64_MAX);
    ledger_reader_read(reader, time_ns, HEAP_ENDS, NOT_MEASURED);
    ledgers->seen_flags |= LOAD(reader->head->flags);
    ledgers->is_open[reader->chunks.items[0]] = false;
    VECTOR_EACH (chunk, &reader->chunks) {
        injection_clear_spare(ledgers->injection, *chunk);
        STORE_RELEASE(ledgers->header->chunk_owners[*chunk], 0);
    }
    ledger_reader_destroy(reader);
    ledgers->open.items[index] = ledgers->open.items[--ledgers->open.count];
}

static void close_ledgers_of(struct ledgers *ledgers, uint32_t pid, uint64_t time_ns)
{
    for (size_t i = ledgers->open.count; i-- > 0;)
        if (ledgers->open.items[i].reader->pid == pid)
            close_ledger(ledgers, i, time_ns);
}

static uint64_t started_ns(const struct ledgers *ledgers, uint32_t chunk)
{
    const struct ledger_chunk *first = injection_spare(ledgers->injection, chunk);
    return first ? session_time_ns(ledgers->book->session, LOAD(first->head.started_ns))
                 : UINT64_MAX;
}

/* Those that had begun by then: a later one may be of a program that the tracker has yet to meet.
 */
static void open_new_ledgers(struct ledgers *ledgers, uint64_t time_ns)
{
    const size_t reached = count_up_to(&ledgers->header->chunks_reached, CHUNK_LIMIT);
    for (uint32_t i = 0; i < reached; i++) {
        const uint32_t pid = LOAD_ACQUIRE(ledgers->header->chunk_owners[i]);
        if (!pid || pid == CHUNK_TAKEN || ledgers->is_open[i] || started_ns(ledgers, i) > time_ns)
            continue;
        ledgers->is_open[i] = true;
        vector_add(&ledgers->open)->reader =
            ledger_reader_create(ledgers->injection, pid, i, ledgers->book, ledgers->source);
    }
}

static void define_sites_of(void *context, uint32_t pid, uint64_t time_ns)
{
    struct ledgers *ledgers = context;
    open_new_ledgers(ledgers, time_ns);
    VECTOR_EACH (ledger, &ledgers->open)
        if (ledger->reader->pid == pid)
            ledger_reader_define(ledger->reader, time_ns);
}

static void on_task_birth(void *context, const struct task_change *task, UNUSED uint64_t time_ns)
{
    struct id_map *counts = &((struct ledgers *)context)->thread_counts;
    id_map_set(counts, task->pid, task->pid == task->tid ? 1 : id_map_get(counts, task->pid) + 1);
}

static void on_task_end(void *context, uint32_t pid, UNUSED uint32_t tid, uint64_t time_ns,
                        bool exec)
{
    struct ledgers *ledgers = context;
    const uint32_t count = id_map_get(&ledgers->thread_counts, pid);
    if (exec || count > 1)
        id_map_set(&ledgers->thread_counts, pid, exec ? 1 : count - 1);
    else
        id_map_remove(&ledgers->thread_counts, pid);
    define_sites_of(ledgers, pid, time_ns);
    /* During a delay all times are 0, so the new image would look like the old. */
    if (exec ? time_ns != 0 : count == 1)
        close_ledgers_of(ledgers, pid, time_ns);
}

struct ledgers *ledgers_create(struct injection *injection, struct heap_book *book,
                               uint64_t interval_bytes)
{
    struct ledgers *ledgers = NEW(struct ledgers);
    ledgers->injection = injection;
    ledgers->header = (struct heap_header *)injection_header(injection);
    ledgers->book = book;
    ledgers->source = interval_bytes ? HEAP_SAMPLE : HEAP_EXACT;
    ledgers->header->interval_bytes = interval_bytes;
    ledgers->header->counts_blocks = true;
    heap_book_describe(
        book, (struct heap_capture_record){ledgers->source,
                                           HEAP_MEASURES_ALLOCATED | HEAP_MEASURES_LIVE |
                                               HEAP_MEASURES_PEAK | HEAP_MEASURES_TEMPORARY,
                                           interval_bytes});
    session_observe_task_births(book->session, on_task_birth, ledgers);
    session_observe_task_ends(book->session, on_task_end, ledgers);
    session_observe_mappings(book->session, define_sites_of, ledgers);
    return ledgers;
}

void ledgers_destroy(struct ledgers *ledgers)
{
    if (!ledgers)
        return;
    STORE(ledgers->header->finished, true);
    VECTOR_EACH (ledger, &ledgers->open)
        ledger_reader_destroy(ledger->reader);
    vector_deinit(&ledgers->open);
    id_map_deinit(&ledgers->thread_counts);
    free(ledgers);
}

/* "SIZE RESIDENT SHARED ...", in pages. */
static uint64_t read_anonymous_bytes(uint32_t pid)
{
    AUTO_FREE char *statm = file_read_text("/proc/%u/statm", pid);
    char *rest = statm ? strchr(statm, ' ') : NULL;
    if (!rest)
        return NOT_MEASURED;
    const uint64_t resident = strtoull(rest, &rest, 10), shared = strtoull(rest, NULL, 10);
    return resident ? (resident - MIN(shared, resident)) * (uint64_t)getpagesize() : NOT_MEASURED;
}

/* A process is taken for gone only if that was so the last time too: its records come first. */
static void read_ledger(struct ledgers *ledgers, size_t index, uint64_t time_ns)
{
    struct open_ledger *ledger = &ledgers->open.items[index];
    uint64_t anonymous_bytes = NOT_MEASURED;
    if (time_ns >= ledger->resident_due_ns) {
        const bool is_missing = kill((pid_t)ledger->reader->pid, 0) != 0 && errno == ESRCH;
        if (is_missing && ledger->was_missing) {
            close_ledger(ledgers, index, time_ns);
            return;
        }
        ledger->was_missing = is_missing;
        ledger->resident_due_ns = time_ns + MIN(time_ns / 4, RESIDENT_REST_NS);
        anonymous_bytes = read_anonymous_bytes(ledger->reader->pid);
    }
    ledger_reader_read(ledger->reader, time_ns, 0, anonymous_bytes);
    ledgers->seen_flags |= LOAD(ledger->reader->head->flags);
}

static void read_ledgers(struct ledgers *ledgers, uint64_t time_ns)
{
    open_new_ledgers(ledgers, time_ns);
    for (size_t i = ledgers->open.count; i-- > 0;)
        read_ledger(ledgers, i, time_ns);
}

void ledgers_tick(struct ledgers *ledgers, uint64_t time_ns)
{
    if (!time_ns || time_ns < ledgers->due_ns)
        return;
    const uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    read_ledgers(ledgers, time_ns);
    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    ledgers->due_ns = time_ns + MIN(cost_ns * TIME_PER_COST, LONGEST_REST_NS);
}

void ledgers_flush(struct ledgers *ledgers, uint64_t time_ns)
{
    read_ledgers(ledgers, time_ns);
    note_flags(ledgers);
}

void ledgers_begin_segment(struct ledgers *ledgers, uint64_t time_ns)
{
    VECTOR_EACH (ledger, &ledgers->open)
        ledger_reader_begin_segment(ledger->reader, time_ns);
}

/* The kernel tells nothing of the exit of a process whose events it has taken away. */
void ledgers_finish(struct ledgers *ledgers, uint64_t time_ns)
{
    STORE(ledgers->header->finished, true);
    open_new_ledgers(ledgers, time_ns);
    for (size_t i = ledgers->open.count; i-- > 0;) {
        struct ledger_reader *reader = ledgers->open.items[i].reader;
        if (kill((pid_t)reader->pid, 0) != 0 && errno == ESRCH)
            close_ledger(ledgers, i, time_ns);
        else
            ledger_reader_define(reader, UINT64_MAX);
    }
    ledgers_flush(ledgers, time_ns);
}

struct ledger_reader *ledgers_reader_of(const struct ledgers *ledgers, uint32_t pid)
{
    VECTOR_EACH (ledger, &ledgers->open)
        if (ledger->reader->pid == pid)
            return ledger->reader;
    return NULL;
}
