#include "common/naming/namer.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/naming/catalog.h"
#include "common/symbols/kernel.h"
#include "common/symbols/recorded_kernel.h"

#include <pthread.h>
#include <signal.h>
#include <sys/utsname.h>
#include <unistd.h>

#define ROUND_INTERVAL_NS (100 * NS_PER_MS)
/* With this many frames waiting for their lines, those are written and the frames forgotten. */
#define FRAME_LIMIT 400000
#define LINE_BYTES_PER_FRAME 30 /* generously, with the inlined functions and the hashes */
#define SOURCE_ROOM_BYTES (128 * MIB)
/* The demangler recurses, and keeps its tables on the stack. */
#define STACK_BYTES (32 * MIB)
/* Read on another machine, an imported file may lack all of its binaries. */
#define UNREADABLE_NOTE_LIMIT 3

/* A recording within both of these is over sooner than the kernel can print its symbols. */
#define TRIVIAL_NS (50 * NS_PER_MS)
#define TRIVIAL_LEAVES 3
#define TOO_SHORT "not read for so short a recording; --embed all reads it"

struct leaf_count {
    uint32_t frame, samples;
};

struct frame_date {
    uint32_t frame;
    uint64_t clock_ns;
};

/* What the caller has said since the last round. */
struct inbox {
    VECTOR(struct named_module) modules;
    VECTOR(struct frame_entry) frames;
    VECTOR(struct symbolic_frame) symbolic_frames;
    VECTOR(struct leaf_count) leaves;
    VECTOR(struct frame_date) dates;
    struct arena strings;
};

struct frame_place {
    uint32_t module; /* its id */
    uint32_t index;
};

struct namer {
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct inbox inbox; /* under the lock, like `stopping` */
    bool stopping;

    pthread_mutex_t work_lock; /* over the rest, while the thread runs */
    struct catalog catalog;
    struct id_map frames_by_id; /* to an index of `places`, plus 1 */
    VECTOR(struct frame_place) places;
    uint64_t created_ns;
};

static void inbox_deinit(struct inbox *inbox)
{
    vector_deinit(&inbox->modules);
    vector_deinit(&inbox->frames);
    vector_deinit(&inbox->symbolic_frames);
    vector_deinit(&inbox->leaves);
    vector_deinit(&inbox->dates);
    arena_deinit(&inbox->strings);
}

static void open_binary(struct catalog *catalog, struct catalog_module *module)
{
    const struct file_request request = {
        .path = module->named.path, .binary = module->named.file, .access = module_access(module)};
    module->binary = binary_create(&catalog->places, &request);
}

static void open_vmlinux(struct catalog *catalog, struct catalog_module *module)
{
    const struct recorded_kernel *recorded = module->named.kernel;
    AUTO_BUFFER struct buffer build_id = {0};
    if (recorded)
        buffer_append(&build_id, recorded->build_id.data, recorded->build_id.size);
    else
        kernel_build_id(&build_id);
    struct utsname machine;
    if (!build_id.size || !module->anchors.count || uname(&machine) != 0)
        return;
    const char *release = recorded ? recorded->release ?: "" : machine.release;
    const struct file_request request = {
        .path = module->named.path,
        .build_id = {arena_copy(&catalog->arena, build_id.data, build_id.size), build_id.size},
        .kernel_release = arena_string(&catalog->arena, release),
        .access = OWN_FILES,
    };
    module_open_vmlinux(catalog, module, &request);
}

static void name_module(struct catalog *catalog, struct catalog_module *module, bool is_last)
{
    const bool is_first = !module->was_sampled;
    module->was_sampled = true;
    if (module->named.kind == MODULE_KERNEL && catalog->is_trivial) {
        module->problem = "/proc/kallsyms: " TOO_SHORT;
        catalog_note(catalog, "too-short-to-name", "kernel functions have no names: %s",
                     module->problem);
    } else if (module->named.kind == MODULE_KERNEL) {
        name_kernel_frames(catalog, module, is_last);
    } else if (module->named.kind == MODULE_JIT) {
        name_jit_frames(catalog, module, is_last);
    } else if (module->named.file && module->named_count < module->frames.count) {
        if (!module->binary)
            open_binary(catalog, module);
        name_binary_frames(catalog, module);
    } else if (is_first && module->problem &&
               (!catalog->options->converts ||
                ++catalog->unreadable_count <= UNREADABLE_NOTE_LIMIT)) {
        catalog_note(catalog, "module-unreadable", "the functions of %s have no names: %s",
                     path_basename(module->named.path), module->problem);
    }
    if (is_first && !is_last)
        catalog_write_origin(catalog, module);
}

static void take_frame(struct namer *namer, const struct frame_entry *frame)
{
    struct catalog_module *module = catalog_find_module(&namer->catalog, frame->module);
    if (!module || module->named.kind == MODULE_UNKNOWN)
        return;
    vector_push(&namer->places,
                (struct frame_place){frame->module, (uint32_t)module->frames.count});
    id_map_set(&namer->frames_by_id, frame->id, (uint32_t)namer->places.count);
    vector_push(&module->frames, (struct catalog_frame){frame->address, frame->id});
}

static void take_module(struct catalog *catalog, const struct named_module *named)
{
    struct catalog_module *module =
        catalog_find_module(catalog, named->id) ?: catalog_add_module(catalog, named);
    module->named.runtime = named->runtime;
    module->named.dump = named->dump;
}

/* NULL once it is forgotten. */
static struct catalog_frame *find_frame(struct namer *namer, uint32_t id,
                                        struct catalog_module **module)
{
    const uint32_t number = id_map_get(&namer->frames_by_id, id);
    if (!number)
        return NULL;
    const struct frame_place *place = &namer->places.items[number - 1];
    *module = catalog_find_module(&namer->catalog, place->module);
    return &(*module)->frames.items[place->index];
}

static void date_frame(struct namer *namer, struct frame_date date)
{
    struct catalog_module *module;
    struct catalog_frame *frame = find_frame(namer, date.frame, &module);
    if (!frame)
        return;
    frame->first_seen_ns = MIN(frame->first_seen_ns ?: UINT64_MAX, date.clock_ns);
    frame->last_seen_ns = MAX(frame->last_seen_ns, date.clock_ns);
}

static void count_leaf(struct namer *namer, struct leaf_count leaf)
{
    struct catalog_module *module;
    struct catalog_frame *frame = find_frame(namer, leaf.frame, &module);
    if (!frame)
        return;
    frame->leaves += MIN(leaf.samples, UINT32_MAX - frame->leaves);
    if (frame->function)
        module->functions.items[frame->function - 1].leaves += leaf.samples;
}

static void run_round(struct namer *namer, bool is_last)
{
    pthread_mutex_lock(&namer->lock);
    CLEANUP(inbox_deinit) struct inbox inbox = namer->inbox;
    namer->inbox = (struct inbox){0};
    pthread_mutex_unlock(&namer->lock);

    VECTOR_EACH (module, &inbox.modules)
        take_module(&namer->catalog, module);
    VECTOR_EACH (frame, &inbox.frames)
        take_frame(namer, frame);
    VECTOR_EACH (date, &inbox.dates)
        date_frame(namer, *date);
    VECTOR_EACH (module, &namer->catalog.modules)
        if ((*module)->frames.count)
            name_module(&namer->catalog, *module, is_last);
    name_symbolic_frames(&namer->catalog, inbox.symbolic_frames.items, inbox.symbolic_frames.count);
    VECTOR_EACH (leaf, &inbox.leaves)
        count_leaf(namer, *leaf);
}

/* Returns whether they are to be read. A system library's take long to decompress. */
static bool prepare_lines(struct catalog *catalog, struct catalog_module *module)
{
    if (catalog->options->embed == EMBED_NAMES || catalog->lacks_room)
        return false;
    if (module->named.kind == MODULE_KERNEL && !module->binary)
        open_vmlinux(catalog, module);
    const struct elf_file *debug = module->binary ? module->binary->debug : NULL;
    if (!catalog->is_trivial || !debug || !string_starts_with(debug->name, SYSTEM_DEBUG "/"))
        return true;
    module->problem = arena_format(&catalog->arena, "%s: lines " TOO_SHORT, debug->name);
    return false;
}

static void describe_modules(struct namer *namer, bool is_last)
{
    struct catalog *catalog = &namer->catalog;

    VECTOR_EACH (each, &catalog->modules) {
        struct catalog_module *module = *each;
        const bool awaits_map =
            !is_last && module->named.kind == MODULE_JIT && module->frames.count < FRAME_LIMIT;
        if (module->was_sampled && !awaits_map)
            describe_module(catalog, module, prepare_lines(catalog, module));
    }
    namer->places.count = 0;
    id_map_clear(&namer->frames_by_id);
}

/* What is left under the size limit goes first to lines, then to code and source in halves. */
static void share_room(struct namer *namer)
{
    struct catalog *catalog = &namer->catalog;
    const struct naming_options *options = catalog->options;
    const uint64_t limit_bytes = options->size_limit_bytes ? options->size_limit_bytes : UINT64_MAX;
    const uint64_t used_bytes =
        writer_written_bytes(catalog->writer) + namer->places.count * LINE_BYTES_PER_FRAME;
    uint64_t room_bytes = limit_bytes - MIN(used_bytes, limit_bytes);
    catalog->lacks_room = !room_bytes && options->embed != EMBED_NAMES;
    if (options->embed == EMBED_ALL) {
        room_bytes /= 2;
        catalog->source_room_bytes = MIN(catalog->source_room_bytes, room_bytes);
    }
    if (!choose_code(catalog, room_bytes) || catalog->lacks_room)
        catalog_note(catalog, "size-limit",
                     "%s left out to stay within --max-size. Add %s with --symbols when reading",
                     catalog->lacks_room ? "lines and code were" : "some code was",
                     catalog->lacks_room ? "them" : "it");
}

/* False when it is time to stop. */
static bool wait_for_round(struct namer *namer)
{
    const uint64_t due_ns = monotonic_ns() + ROUND_INTERVAL_NS;
    const struct timespec due = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)};
    pthread_mutex_lock(&namer->lock);
    while (!namer->stopping && pthread_cond_timedwait(&namer->wake, &namer->lock, &due) == 0)
        continue;
    const bool goes_on = !namer->stopping;
    pthread_mutex_unlock(&namer->lock);
    return goes_on;
}

static void *work(void *argument)
{
    struct namer *namer = argument;
    while (wait_for_round(namer))
        namer_flush(namer);
    return NULL;
}

/* Signals stay with the caller's thread. If none can be started, all is done at the end. */
static void start_thread(struct namer *namer)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS); /* see lost_pages.h */
    sigdelset(&blocked, SIGSEGV);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    namer->has_thread = pthread_create(&namer->thread, &attributes, work, namer) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

static void stop_thread(struct namer *namer)
{
    pthread_mutex_lock(&namer->lock);
    namer->stopping = true;
    pthread_cond_signal(&namer->wake);
    pthread_mutex_unlock(&namer->lock);
    if (namer->has_thread)
        pthread_join(namer->thread, NULL);
    namer->has_thread = false;
}

struct named_module named_module_of_ours(enum module_kind kind, const char *path)
{
    return (struct named_module){.kind = kind, .path = path, .root_fd = -1, .owner_uid = geteuid()};
}

struct namer *namer_create(struct writer *writer, const struct naming_options *options)
{
    struct namer *namer = NEW(struct namer);
    catalog_init(&namer->catalog, writer, options);
    namer->catalog.reads_sources = true;
    namer->catalog.source_room_bytes = options->embed == EMBED_ALL ? SOURCE_ROOM_BYTES : 0;
    namer->created_ns = monotonic_ns();
    pthread_mutex_init(&namer->lock, NULL);
    pthread_mutex_init(&namer->work_lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&namer->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    start_thread(namer);
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    stop_thread(namer);
    inbox_deinit(&namer->inbox);
    catalog_deinit(&namer->catalog);
    id_map_deinit(&namer->frames_by_id);
    vector_deinit(&namer->places);
    pthread_cond_destroy(&namer->wake);
    pthread_mutex_destroy(&namer->lock);
    pthread_mutex_destroy(&namer->work_lock);
    free(namer);
}

void namer_add_module(struct namer *namer, const struct named_module *module)
{
    pthread_mutex_lock(&namer->lock);
    struct named_module copy = *module;
    copy.path = arena_string(&namer->inbox.strings, module->path);
    copy.problem = module->problem ? arena_string(&namer->inbox.strings, module->problem) : NULL;
    vector_push(&namer->inbox.modules, copy);
    pthread_mutex_unlock(&namer->lock);
}

void namer_add_frame(struct namer *namer, uint32_t frame, uint32_t module, uint64_t address)
{
    pthread_mutex_lock(&namer->lock);
    vector_push(&namer->inbox.frames, (struct frame_entry){frame, module, address});
    pthread_mutex_unlock(&namer->lock);
}

void namer_date_frame(struct namer *namer, uint32_t frame, uint64_t clock_ns)
{
    pthread_mutex_lock(&namer->lock);
    vector_push(&namer->inbox.dates, (struct frame_date){frame, clock_ns});
    pthread_mutex_unlock(&namer->lock);
}

void namer_add_symbolic_frame(struct namer *namer, uint32_t frame, uint32_t module,
                              const struct frame_symbol *symbol)
{
    pthread_mutex_lock(&namer->lock);
    struct arena *arena = &namer->inbox.strings;
    struct symbol_level *levels = ARENA_NEW(arena, struct symbol_level, symbol->levels.count);
    for (size_t i = 0; i < symbol->levels.count; i++) {
        levels[i] = symbol->levels.items[i];
        levels[i].function = arena_string(arena, levels[i].function);
        levels[i].file = levels[i].file ? arena_string(arena, levels[i].file) : NULL;
    }
    vector_push(
        &namer->inbox.symbolic_frames,
        (struct symbolic_frame){frame, module, {symbol->language, {levels, symbol->levels.count}}});
    pthread_mutex_unlock(&namer->lock);
}

void namer_count_leaf(struct namer *namer, uint32_t frame, uint32_t samples)
{
    pthread_mutex_lock(&namer->lock);
    vector_push(&namer->inbox.leaves, (struct leaf_count){frame, samples});
    pthread_mutex_unlock(&namer->lock);
}

void namer_flush(struct namer *namer)
{
    pthread_mutex_lock(&namer->work_lock);
    run_round(namer, false);
    if (namer->places.count >= FRAME_LIMIT)
        describe_modules(namer, false);
    pthread_mutex_unlock(&namer->work_lock);
}

void namer_finish(struct namer *namer)
{
    stop_thread(namer);
    namer->catalog.is_trivial =
        !namer->catalog.options->converts && !namer->catalog.options->is_continuous &&
        monotonic_ns() - namer->created_ns < TRIVIAL_NS && !namer->places.count &&
        namer->inbox.leaves.count <= TRIVIAL_LEAVES && namer->catalog.options->embed != EMBED_ALL;
    run_round(namer, true);
    if (namer->catalog.unreadable_count > UNREADABLE_NOTE_LIMIT)
        catalog_note(&namer->catalog, "module-unreadable",
                     "the functions of %u more binaries have no names. 'kreport info' says why",
                     namer->catalog.unreadable_count - UNREADABLE_NOTE_LIMIT);
    share_room(namer);
    describe_modules(namer, true);
}
