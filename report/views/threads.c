/* kreport threads: where each thread's wall time went. */
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/locks/thread_jobs.h"
#include "common/locks/thread_times.h"
#include "report/views/views.h"
#include "report/views/wait_rows.h"

#define WHOLE_TABLE_WIDTH 110

/* A thread or a job. */
struct time_spender {
    uint32_t id;
    uint32_t thread_count; /* that the filters leave */
    struct thread_time time;
};
typedef VECTOR(struct time_spender) spender_vector;

struct life_cells {
    struct number_cell life_ns, running_ns, runqueue_ns;
    struct number_cell contention_ns, dependency_ns, idle_ns, unknown_ns;
    struct number_cell switches, preemptions, migrations;
};

/* clang-format off */
#define LIFE_COLUMNS(row) \
    PART_COLUMN(row, life., life_ns, "life", COLUMN_DURATION), \
    PART_COLUMN(row, life., running_ns, "running", COLUMN_DURATION), \
    PART_COLUMN(row, life., runqueue_ns, "runqueue", COLUMN_DURATION), \
    PART_COLUMN(row, life., contention_ns, "contention", COLUMN_DURATION), \
    PART_COLUMN(row, life., dependency_ns, "dependency", COLUMN_DURATION), \
    PART_COLUMN(row, life., idle_ns, "idle", COLUMN_DURATION), \
    PART_COLUMN(row, life., unknown_ns, "unknown", COLUMN_DURATION), \
    PART_COLUMN(row, life., switches, "switches", COLUMN_COUNT), \
    PART_COLUMN(row, life., preemptions, NULL, COLUMN_COUNT), \
    PART_COLUMN(row, life., migrations, "migrations", COLUMN_COUNT)
/* clang-format on */

static struct life_cells life_cells(const struct lock_catalog *catalog,
                                    const struct thread_time *time)
{
    struct life_cells cells = {
        .contention_ns = number_cell(time->asleep_ns[ROLE_CONTENTION]),
        .dependency_ns = number_cell(time->asleep_ns[ROLE_DEPENDENCY]),
        .idle_ns = number_cell(time->asleep_ns[ROLE_IDLE]),
        .unknown_ns = number_cell(time->asleep_ns[ROLE_UNKNOWN]),
    };
    if (time->runqueue_ns || catalog->measures & (MEASURES_RUNQUEUE | MEASURES_OFF_CPU))
        cells.runqueue_ns = number_cell(time->runqueue_ns);
    if (!time->is_whole)
        return cells;
    cells.life_ns = number_cell(time->life_ns);
    cells.running_ns = number_cell(time->running_ns);
    cells.switches = number_cell(time->switches);
    cells.preemptions = number_cell(time->preemptions);
    cells.migrations =
        number_cell(catalog_measured(catalog, MEASURES_MIGRATIONS, time->migrations));
    return cells;
}

static void add_spending(struct time_spender *spender, const struct thread_time *time)
{
    spender->time.is_whole = time->is_whole && (!spender->thread_count || spender->time.is_whole);
    spender->thread_count++;
    thread_time_add(&spender->time, time);
}

static uint64_t active_ns(const struct thread_time *time)
{
    return time->running_ns + thread_time_off_cpu_ns(time) - time->asleep_ns[ROLE_IDLE];
}

static int compare_spenders(const void *left, const void *right)
{
    const struct time_spender *a = left, *b = right;
    return COMPARE(active_ns(&b->time), active_ns(&a->time)) ?: COMPARE(a->id, b->id);
}

/* By job, or without `jobs` by thread. Returns their sum. */
static struct time_spender rank(const struct lock_catalog *catalog, const struct thread_jobs *jobs,
                                spender_vector *spenders)
{
    AUTO_FREE struct thread_time *times = thread_times_create(catalog);
    const size_t count = jobs ? jobs->jobs.count : catalog->profile->threads.count;
    AUTO_FREE struct time_spender *by_id = NEW_ARRAY(struct time_spender, count);
    struct time_spender all = {0};
    for (uint32_t thread = 0; thread < catalog->profile->threads.count; thread++) {
        if (!times[thread].is_whole && !thread_time_off_cpu_ns(&times[thread]))
            continue;
        const uint32_t id = jobs ? jobs->job_of_thread.items[thread] : thread;
        by_id[id].id = id;
        add_spending(&by_id[id], &times[thread]);
        add_spending(&all, &times[thread]);
    }
    for (size_t id = 0; id < count; id++)
        if (by_id[id].thread_count)
            vector_push(spenders, by_id[id]);
    vector_sort(spenders, compare_spenders);
    return all;
}

struct thread_life_row {
    struct number_cell pid;
    struct number_cell tid;
    const char *thread;
    const char *process;
    struct life_cells life;
};

static void add_thread_rows(struct document *document, const struct lock_catalog *catalog,
                            const spender_vector *threads)
{
    static const struct column columns[] = {
        DATA_COLUMN(thread_life_row, pid, COLUMN_ID),
        COLUMN(thread_life_row, tid, "tid", COLUMN_ID),
        COLUMN(thread_life_row, thread, "thread", COLUMN_TEXT),
        DATA_COLUMN(thread_life_row, process, COLUMN_TEXT),
        LIFE_COLUMNS(thread_life_row),
    };
    DOCUMENT_ROWS(document, columns);
    VECTOR_EACH (spender, threads) {
        const struct thread *thread = &catalog->profile->threads.items[spender->id];
        TABLE_ADD(document->rows, thread_life_row, .pid = nonzero_cell(thread->pid),
                  .tid = nonzero_cell(thread->tid), .thread = thread->name,
                  .process = thread->process, .life = life_cells(catalog, &spender->time));
    }
}

struct job_life_row {
    struct number_cell pid;
    struct number_cell threads;
    const char *thread;
    const char *process;
    const char *function;
    struct life_cells life;
};

static void add_job_rows(struct document *document, const struct lock_catalog *catalog,
                         const struct thread_jobs *jobs, const spender_vector *spenders)
{
    static const struct column columns[] = {
        DATA_COLUMN(job_life_row, pid, COLUMN_ID),
        COLUMN(job_life_row, threads, "threads", COLUMN_COUNT),
        COLUMN(job_life_row, thread, "name", COLUMN_TEXT),
        DATA_COLUMN(job_life_row, process, COLUMN_TEXT),
        COLUMN(job_life_row, function, "in", COLUMN_FUNCTION),
        LIFE_COLUMNS(job_life_row),
    };
    DOCUMENT_ROWS(document, columns);
    VECTOR_EACH (spender, spenders) {
        const struct thread_job *job = &jobs->jobs.items[spender->id];
        TABLE_ADD(document->rows, job_life_row, .pid = nonzero_cell(job->pid),
                  .threads = number_cell(spender->thread_count),
                  .thread = arena_string(&document->arena, job->name),
                  .process = arena_string(&document->arena, job->process),
                  .function = job->function, .life = life_cells(catalog, &spender->time));
    }
}

static const char *title_of(struct document *document, const struct time_spender *all)
{
    const struct thread_time *time = &all->time;
    const struct {
        const char *name;
        uint64_t time_ns;
    } parts[] = {
        {"running", time->is_whole ? time->running_ns : 0},
        {"runqueue", time->runqueue_ns},
        {"contention", time->asleep_ns[ROLE_CONTENTION]},
        {"dependency", time->asleep_ns[ROLE_DEPENDENCY]},
        {"idle", time->asleep_ns[ROLE_IDLE]},
        {"unknown", time->asleep_ns[ROLE_UNKNOWN]},
    };
    const uint64_t whole_ns = time->is_whole ? time->life_ns : thread_time_off_cpu_ns(time);
    AUTO_BUFFER struct buffer title = {0};
    buffer_printf(&title, "%s thread%s %s %s", format_count(all->thread_count).text,
                  all->thread_count == 1 ? "" : "s", time->is_whole ? "lived" : "waited",
                  format_duration(whole_ns).text);
    const char *separator = ":";
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        const double pct = cell_real(share_cell(parts[i].time_ns, whole_ns));
        if (pct >= 0.05) {
            buffer_printf(&title, "%s %s %.1f%%", separator, parts[i].name, pct);
            separator = ",";
        }
    }
    return arena_string(&document->arena, buffer_string(&title));
}

static void explain_gaps(struct document *document, const struct lock_catalog *catalog)
{
    if (filters_stacks(catalog->query))
        document_footnote(document, "Only the waits that the filters leave are shown: a thread's "
                                    "life and switches cannot be divided by stack.");
    else if (!(catalog->measures & MEASURES_THREADS))
        document_footnote(document, "This recording has the threads' waits, but not their lives "
                                    "and switches. Record again with --locks.");
    if (catalog->hidden_runtime)
        document_footnote(document,
                          "%s's own locks were not measured: a thread whose tasks all wait for "
                          "them counts as idle.",
                          catalog->hidden_runtime);
    if (!(catalog->measures & MEASURES_OFF_CPU))
        document_footnote(document, "Only waits in the C library's lock, sleep and join functions "
                                    "have a role. --locks=trace sees all time off the CPU.");
    else if (!(catalog->measures & MEASURES_EVERY_WAKER))
        document_footnote(document, "Some of the queuing for a CPU after a wake-up was not seen, "
                                    "and counts with the wait before it.");
}

struct threads_members {
    struct capture_cells capture;
    struct number_cell threads;
    struct life_cells life;
};

static const struct column member_columns[] = {
    CAPTURE_COLUMNS(threads_members),
    DATA_COLUMN(threads_members, threads, COLUMN_COUNT),
    LIFE_COLUMNS(threads_members),
};

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_LOCK_CATALOG struct lock_catalog catalog;
    TRY(lock_catalog_init(&catalog, request->query));
    const bool by_job = string_equal(request->by, "job");
    CLEANUP(thread_jobs_deinit) struct thread_jobs jobs = {0};
    if (by_job)
        thread_jobs_init(&jobs, &catalog);
    AUTO_VECTOR spender_vector spenders = {0};
    const struct time_spender all = rank(&catalog, by_job ? &jobs : NULL, &spenders);
    if (!spenders.count && filter_narrows(request->query))
        return filter_explain_empty(request->query, "threads");
    if (!spenders.count)
        return error_no_data("no thread was seen to run or to wait. Record for longer");

    if (by_job)
        add_job_rows(document, &catalog, &jobs, &spenders);
    else
        add_thread_rows(document, &catalog, &spenders);
    document->title = title_of(document, &all);
    struct threads_members *members = DOCUMENT_MEMBERS(document, threads_members, member_columns);
    members->capture = describe_capture(document, &catalog);
    members->threads = number_cell(all.thread_count);
    members->life = life_cells(&catalog, &all.time);
    explain_gaps(document, &catalog);
    return NULL;
}

/* On a narrow terminal, the life and the counts get a table of their own. */
static void print(const struct document *document, struct output *output)
{
    const struct table *rows = document->rows;
    if (!output->is_terminal || screen_width(output) >= WHOLE_TABLE_WIDTH ||
        !cell_known(MEMBERS_OF(document, threads_members)->life.life_ns)) {
        screen_table(output, rows, 0);
        return;
    }
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *parts = table_select(&arena, rows, rows->columns, rows->column_count);
    struct table *counts = table_select(&arena, rows, rows->columns, rows->column_count);
    bool past_life = false;
    for (size_t i = 0; i < rows->column_count; i++) {
        const struct column *column = &rows->columns[i];
        const bool is_life = !past_life && column->type == COLUMN_DURATION;
        past_life |= is_life;
        if (past_life)
            (is_life || column->type == COLUMN_COUNT ? parts : counts)->columns[i].heading = NULL;
    }
    screen_table(output, parts, 0);
    screen_end_line(output);
    screen_table(output, counts, 0);
}

const struct view threads_view = {
    .name = "threads",
    .summary = "where each thread's wall time went",
    .by = "thread|job",
    .text_rows = 25,
    .build = build,
    .print = print,
};
