/* --heap: injects the heap's library where it can, and samples page faults where it cannot. */
#include "record/session/collector.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "record/heap/faults.h"
#include "record/heap/guards.h"
#include "record/heap/java/heaps.h"
#include "record/heap/ledgers.h"
#include "record/heap/preload/shared.h"
#include "record/runtime/library.h"

#define DEFAULT_INTERVAL_BYTES (512 * KIB)
#define LONGEST_INTERVAL_BYTES GIB

struct heap_options {
    const char *mode;
    uint64_t interval_bytes; /* NOT_MEASURED unless it was given */
    const char *guard_mode;
    const char *guard_side;
    bool counts_objects;
};

static const struct option_spec option_specs[] = {
    {"heap", 0, OPTION_STRING, offsetof(struct heap_options, mode), "sample|exact",
     "record allocations too; exact counts every block, and finds the unreachable ones at exit "
     "(default: sample)",
     .implied = "sample"},
    {"heap-interval", 0, OPTION_SIZE, offsetof(struct heap_options, interval_bytes), "SIZE",
     "sample one allocation in this many bytes (default: 512K)"},
    {"java-heap", 0, OPTION_FLAG, offsetof(struct heap_options, counts_objects), NULL,
     "count a JVM's live objects by class, at the start and at the end; this pauses it"},
    {"heap-guard", 0, OPTION_STRING, offsetof(struct heap_options, guard_mode), "sample|all",
     "catch overruns, uses after free and bad frees, in some blocks or in all (default: sample)",
     .implied = "sample"},
    {"heap-guard-side", 0, OPTION_STRING, offsetof(struct heap_options, guard_side),
     "both|end|start|unaligned",
     "which edge of a block touches its guard (default: both, in turn)"},
    {0},
};

static const struct injection_client heap_client = {
    .name = "heap",
    .layout = HEAP_LAYOUT,
    .counted = "allocations",
    .mode = "--heap",
    .alternative = "--heap -p PID",
    .goes_first = true,
};

static const struct injection_client guard_client = {
    .name = "heap",
    .layout = HEAP_LAYOUT,
    .counted = "allocations",
    .mode = "--heap-guard",
    .alternative = "a build with -fsanitize=address",
    .goes_first = true,
};

struct heap_recording {
    struct session *session;
    struct heap_book book;
    struct guards guards;
    bool counts_blocks; /* or else only guards were asked for */
    bool uses_library;  /* or else only --java-heap was */
    bool counts_objects;
    bool is_exact;
    uint64_t interval_bytes;
    char *why_not_injected; /* or NULL */

    struct injection *injection;
    struct ledgers *ledgers;
    struct page_faults *faults;
    struct java_heaps *java;
};

static struct error *read_options(const struct heap_options *options, struct heap_recording *heap)
{
    const bool has_interval = options->interval_bytes != NOT_MEASURED;
    uint32_t choice = HEAP_SAMPLE;
    struct error *error =
        options->mode ? parse_choice(options->mode, "sample|exact", &choice) : NULL;
    if (error)
        return error_prefix(error, "--heap");
    heap->is_exact = choice == HEAP_EXACT;
    heap->interval_bytes = has_interval ? options->interval_bytes : DEFAULT_INTERVAL_BYTES;
    if (heap->is_exact && has_interval)
        return error_usage("--heap=exact counts every block, so it has no --heap-interval. Give "
                           "one of them");
    if (!heap->interval_bytes || heap->interval_bytes > LONGEST_INTERVAL_BYTES)
        return error_usage("--heap-interval must be from 1 byte to %s. --heap=exact counts every "
                           "block",
                           format_size(LONGEST_INTERVAL_BYTES).text);
    return NULL;
}

static struct error *heap_create(struct session *session, const void *values, void **state)
{
    const struct heap_options *options = values;
    const bool counts_blocks = options->mode || options->interval_bytes != NOT_MEASURED;
    const bool uses_library = counts_blocks || options->guard_mode || options->guard_side;
    if (!uses_library && !options->counts_objects)
        return NULL;
    if (options->counts_objects && !session_target(session)->reads_runtimes)
        return error_usage("--java-heap must read the JVM, so it does not go with --runtimes none");
    if (session_target(session)->forgoes_samples)
        return error_usage("--heap would see the simulator, not the command. Record the heap in a "
                           "run of its own");
    struct heap_recording *heap = *state = NEW(struct heap_recording);
    heap->session = heap->book.session = session;
    heap->counts_blocks = counts_blocks;
    heap->uses_library = uses_library;
    heap->counts_objects = options->counts_objects;
    TRY(guards_init(&heap->guards, session, options->guard_mode, options->guard_side));
    if (session_target(session)->kind != TARGET_LAUNCHED)
        heap->why_not_injected = string_copy("the target is already running");
    return read_options(options, heap);
}

static struct error *heap_prepare_launch(void *state, struct launch_plan *plan)
{
    struct heap_recording *heap = state;
    if (!heap->uses_library)
        return NULL;
    const char *command = plan->arguments.items[0], *obstacle = injection_obstacle(command);
    if (obstacle) {
        heap->why_not_injected = string_format("%s %s", command, obstacle);
        return NULL;
    }
    TRY(injection_create(heap->session, heap->counts_blocks ? &heap_client : &guard_client, heap,
                         &heap->injection));
    injection_prepare_launch(heap->injection, plan);
    return NULL;
}

static struct error *heap_start(void *state)
{
    struct heap_recording *heap = state;
    guards_start(&heap->guards,
                 heap->injection ? &((struct heap_header *)injection_header(heap->injection))->guard
                                 : NULL,
                 heap->why_not_injected);
    if (heap->injection)
        injection_start(heap->injection);
    if (heap->counts_blocks || heap->counts_objects)
        heap->java = java_heaps_create(
            &heap->book, (struct java_wishes){heap->counts_blocks, heap->counts_objects});
    if (!heap->counts_blocks || (heap->java && java_heaps_are_all(heap->java)))
        return NULL;
    if (heap->injection) {
        heap->ledgers =
            ledgers_create(heap->injection, &heap->book, heap->is_exact ? 0 : heap->interval_bytes);
        return NULL;
    }
    session_note(heap->session, "heap-page-faults",
                 "%s. The heap is judged by page faults: they show which stacks touch new memory, "
                 "but not what allocates or frees it",
                 heap->why_not_injected);
    return page_faults_create(&heap->book, heap->interval_bytes, &heap->faults);
}

static void heap_tick(void *state, uint64_t time_ns)
{
    struct heap_recording *heap = state;
    guards_tick(&heap->guards, time_ns);
    if (heap->java)
        java_heaps_tick(heap->java);
    if (heap->injection)
        injection_tick(heap->injection, time_ns);
    if (heap->ledgers)
        ledgers_tick(heap->ledgers, time_ns);
    if (heap->faults)
        page_faults_flush(heap->faults, time_ns);
}

static void heap_pause(void *state, bool paused, uint64_t time_ns)
{
    struct heap_recording *heap = state;
    if (heap->java)
        java_heaps_pause(heap->java, paused, time_ns);
    if (heap->injection)
        injection_pause(heap->injection, paused);
}

static void note_deep_binding(const struct heap_recording *heap)
{
    const struct heap_header *header =
        heap->injection ? (struct heap_header *)injection_header(heap->injection) : NULL;
    if (header && LOAD(header->processes_deeply_bound))
        session_note(heap->session, "heap-deep-binding",
                     "a process opened a library with RTLD_DEEPBIND, whose malloc() and free() "
                     "cannot be seen. There, what it frees may count as live, nothing is found "
                     "unreachable, and no more blocks are guarded. Open it without that flag");
}

static void heap_end_segment(void *state, uint64_t time_ns)
{
    struct heap_recording *heap = state;
    note_deep_binding(heap);
    guards_flush(&heap->guards, time_ns);
    if (heap->injection)
        injection_end_segment(heap->injection, time_ns);
    if (heap->ledgers)
        ledgers_flush(heap->ledgers, time_ns);
    if (heap->faults)
        page_faults_flush(heap->faults, time_ns);
}

static void heap_begin_segment(void *state, uint64_t time_ns)
{
    struct heap_recording *heap = state;
    heap_book_begin_segment(&heap->book);
    if (heap->java)
        java_heaps_begin_segment(heap->java, time_ns);
    if (heap->ledgers)
        ledgers_begin_segment(heap->ledgers, time_ns);
    if (heap->faults)
        page_faults_begin_segment(heap->faults, time_ns);
}

static void heap_finish(void *state, uint64_t time_ns)
{
    struct heap_recording *heap = state;
    note_deep_binding(heap);
    guards_finish(&heap->guards, time_ns);
    if (heap->injection)
        injection_finish(heap->injection, time_ns);
    if (heap->ledgers)
        ledgers_finish(heap->ledgers, time_ns);
    if (heap->faults)
        page_faults_flush(heap->faults, time_ns);
    if (heap->java)
        java_heaps_finish(heap->java, time_ns);
}

static void heap_destroy(void *state)
{
    struct heap_recording *heap = state;
    java_heaps_destroy(heap->java);
    page_faults_destroy(heap->faults);
    ledgers_destroy(heap->ledgers);
    injection_destroy(heap->injection);
    free(heap->why_not_injected);
    free(heap);
}

static void heap_check(capability_visitor *visit, void *context)
{
    CLEANUP(injected_library_deinit) struct injected_library library;
    AUTO_ERROR struct error *error = injected_library_init(&library, &heap_client);
    visit(context,
          &(struct capability){"heap", !error,
                               error ? error->message : "the preloaded library, for --heap"});
}

const struct collector heap_collector = {
    .title = "Memory",
    .options = option_specs,
    .options_size = sizeof(struct heap_options),
    .option_defaults = &(const struct heap_options){.interval_bytes = NOT_MEASURED},
    .create = heap_create,
    .prepare_launch = heap_prepare_launch,
    .start = heap_start,
    .tick = heap_tick,
    .pause = heap_pause,
    .end_segment = heap_end_segment,
    .begin_segment = heap_begin_segment,
    .finish = heap_finish,
    .destroy = heap_destroy,
    .check = heap_check,
};

struct ledgers *heap_ledgers(struct session *session)
{
    const struct heap_recording *heap = session_collector_state(session, &heap_collector);
    return heap ? heap->ledgers : NULL;
}
