#include "common/stacks/generated_code.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/naming/jit_runtimes.h"
#include "common/stacks/process_code.h"
#include "common/symbols/jit_dump.h"
#include "common/symbols/target_files.h"

/* The dump of a process that has run for days must not hold up the ring. */
#define CODES_PER_SAMPLE 4096
#define FRAMES_PER_SILENCE 16
#define TRAMPOLINE_BYTES 16
#define TRAMPOLINE_BLOCK_BYTES (64 * KIB)
#define ADDRESS_LIMIT (256 * 1024)

struct dated_address {
    uint64_t address;
    uint64_t since_ns; /* when its frame was first seen */
    uint32_t frame;    /* 0 if the next sample needs a new one */
    bool was_reused;
};

struct dump_follower {
    struct jit_dump dump;
    struct jit_code next; /* read, but later than the last sample; or of size 0 */
    uint64_t logged_ns;   /* the time of the code before that */
    uint32_t segment;     /* of the frames */
    uint64_t since_ns;    /* of the first of them */
    VECTOR(struct dated_address) addresses;
    struct id_map by_address;
};

void dump_follower_destroy(struct dump_follower *follower)
{
    if (!follower)
        return;
    close_variable(&follower->dump.fd);
    jit_dump_deinit(&follower->dump);
    vector_deinit(&follower->addresses);
    id_map_deinit(&follower->by_address);
    free(follower);
}

static void follow_dump(struct tracker *tracker, struct process *process,
                        const struct mapping_event *event)
{
    const struct code_finder *finder = &tracker->options.finder;
    const char *path =
        finder->find_dump ? finder->find_dump(finder->context, event->path) : event->path;
    if (!path)
        return;
    const uint32_t id = tracker_generated_module(tracker, process, event->tid);
    const bool is_live = !tracker->options.is_offline;
    builder_set_dump(tracker->builder, id,
                     (struct named_dump){path, is_live && !event->clock_ns ? monotonic_ns() : 0});
    const struct named_module *module = builder_module(tracker->builder, id);
    process->follower = NEW(struct dump_follower);
    process->follower->dump.fd =
        target_file_open((struct file_access){module->root_fd, module->owner_uid}, path);
}

/* CPython fills a block with copies of one before it makes that executable. */
static bool may_hold_trampolines(const struct tracker *tracker, const struct mapping_event *event)
{
    static const char calls_evaluator[] = "\xff\xd1"; /* call *%rcx */
    const struct code_finder *finder = &tracker->options.finder;
    uint8_t code[TRAMPOLINE_BYTES];
    return event->size % TRAMPOLINE_BLOCK_BYTES == 0 &&
           (!finder->read_memory ||
            finder->read_memory(event->tid, event->start, code, sizeof(code)) < sizeof(code) ||
            memmem(code, sizeof(code), calls_evaluator, strlen(calls_evaluator)));
}

void generated_code_on_mapping(struct tracker *tracker, struct process *process,
                               const struct mapping_event *event, uint32_t module)
{
    if (!process->follower && path_is_jit_dump(event->path))
        follow_dump(tracker, process, event);
    if (module == GENERATED_CODE) {
        process->has_trampolines = process->has_trampolines || may_hold_trampolines(tracker, event);
        return;
    }
    if (path_is_cpython(event->path))
        process->python_module = module;
    process->runtime = jit_runtime_with(process->runtime, event->path);
    if (process->generated_module)
        builder_set_runtime(tracker->builder, process->generated_module, process->runtime);
}

static void outdate(struct dated_address *known, const struct jit_code *code)
{
    if (known->address - code->start >= code->size || known->since_ns >= code->clock_ns)
        return;
    known->frame = 0;
    known->was_reused = true;
}

static void outdate_frames(struct dump_follower *follower, const struct jit_code *code)
{
    if (follower->addresses.count <= code->size) {
        VECTOR_EACH (known, &follower->addresses)
            outdate(known, code);
        return;
    }
    for (uint32_t offset = 0; offset < code->size; offset++) {
        const uint32_t number = id_map_get(&follower->by_address, code->start + offset);
        if (number)
            outdate(&follower->addresses.items[number - 1], code);
    }
}

static void advance(struct dump_follower *follower, uint64_t clock_ns)
{
    for (uint32_t i = 0; i < CODES_PER_SAMPLE && !follower->dump.has_own_clock; i++) {
        if (!follower->next.size && !jit_dump_next(&follower->dump, &follower->next)) {
            follower->next.size = 0;
            return;
        }
        if (follower->next.clock_ns > clock_ns)
            return;
        if (follower->next.clock_ns > follower->since_ns)
            outdate_frames(follower, &follower->next);
        follower->logged_ns = follower->next.clock_ns;
        follower->next.size = 0;
    }
}

/*
 * Past the end of the log, an address that was used again may be so once more. Short-lived frames
 * keep what the namer cannot tell apart small, and get longer as the log stays silent.
 */
static bool has_expired(const struct dump_follower *follower, const struct dated_address *known,
                        uint64_t clock_ns)
{
    const uint64_t silent_ns = clock_ns - MIN(follower->logged_ns, clock_ns);
    return known->was_reused && !follower->next.size &&
           clock_ns > known->since_ns + silent_ns / FRAMES_PER_SILENCE;
}

void generated_code_date_frames(struct stack_draft *draft)
{
    struct dump_follower *follower = draft->code->process->follower;
    const uint64_t clock_ns = draft->raw->clock_ns;
    if (!clock_ns || follower->dump.fd < 0)
        return;
    if (follower->segment != draft->segment || follower->addresses.count >= ADDRESS_LIMIT) {
        follower->segment = draft->segment;
        follower->since_ns = clock_ns;
        follower->addresses.count = 0;
        id_map_clear(&follower->by_address);
    }
    advance(follower, clock_ns);
    /* The frames point into it until the draft is done with. */
    vector_reserve(&follower->addresses, follower->addresses.count + draft->stack.frames.count);
    VECTOR_EACH (frame, &draft->stack.frames) {
        if (frame->symbol || !stack_draft_is_generated(draft, frame))
            continue;
        const uint32_t number = id_map_intern(&follower->by_address, frame->place.address,
                                              (uint32_t)follower->addresses.count + 1);
        if (number > follower->addresses.count)
            vector_push(&follower->addresses, (struct dated_address){frame->place.address});
        struct dated_address *known = &follower->addresses.items[number - 1];
        if (has_expired(follower, known, clock_ns))
            known->frame = 0;
        known->since_ns = known->frame ? known->since_ns : clock_ns;
        known->frame = builder_dated_frame(draft->code->tracker->builder, frame->place,
                                           known->frame, clock_ns);
        frame->known_id = &known->frame;
    }
}
