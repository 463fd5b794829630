#include "record/locks/trace/sites.h"

#include "common/base/cursor.h"
#include "common/base/text.h"
#include "common/stacks/go_stacks.h"
#include "common/symbols/demangle.h"
#include "common/unwind/arch.h"
#include "common/unwind/epilogue.h"
#include "record/locks/trace/module_symbols.h"
#include "record/locks/trace/rules.h"
#include "record/locks/trace/tail_calls.h"

#include <linux/perf_event.h>
#include <pthread.h>

/* Further out than this, a function's name says nothing about the wait. */
#define LIBRARY_FRAME_LIMIT 8
#define PROGRAM_FRAME_LIMIT 4
#define PLACE_LIMIT 65536

/* What is known of one address of code. */
struct place_facts {
    bool in_runtime;
    bool in_openmp;
    bool in_musl;
    bool is_raw_system_call;
    struct call_meaning as_library, as_program;
    /* Of the function that it calls, whose own frame a tail call may have replaced. */
    struct call_meaning callee;
};

struct sites {
    struct tracker *tracker;
    struct ledger *ledger;
    const struct selection *selection;
    struct module_symbols symbols;
    VECTOR(struct place_facts) facts;
    struct id_map facts_by_place;
    struct id_map spin_by_place;            /* 1 for no loop, else 2 + its register */
    struct id_map tail_by_place;            /* an index of the next, plus 1 */
    VECTOR(struct code_place) tail_callers; /* of module 0 where there was no tail call */
    VECTOR(bool) is_go;                     /* module N is at index N - 1 */
};

struct sites *sites_create(struct tracker *tracker, struct ledger *ledger,
                           const struct selection *selection)
{
    struct sites *sites = NEW(struct sites);
    *sites = (struct sites){tracker, ledger, selection, {tracker}};
    return sites;
}

void sites_destroy(struct sites *sites)
{
    if (!sites)
        return;
    module_symbols_deinit(&sites->symbols);
    vector_deinit(&sites->facts);
    id_map_deinit(&sites->facts_by_place);
    id_map_deinit(&sites->spin_by_place);
    id_map_deinit(&sites->tail_by_place);
    vector_deinit(&sites->tail_callers);
    vector_deinit(&sites->is_go);
    free(sites);
}

uint32_t sites_unwind_user(struct tracker *tracker, struct raw_stack stack)
{
    struct registers registers;
    if (!registers_load(&registers, HOST_ARCH->sample_layout, stack.registers))
        return 0;
    stack.ip = registers.pc;
    stack.in_kernel = false;
    struct cursor chain = cursor_over(stack.call_chain);
    for (stack.call_chain.size = 0; chain.left && !stack.call_chain.size;) {
        const struct bytes rest = {chain.next, chain.left};
        if (cursor_u64(&chain) == (uint64_t)PERF_CONTEXT_USER)
            stack.call_chain = rest;
    }
    return tracker_certain_stack(tracker, &stack);
}

static uint64_t place_key(struct code_place place)
{
    return place.address ^ hash_number(place.module);
}

static struct place_facts study_place(struct sites *sites, struct code_place place)
{
    struct place_facts facts = {0};
    const struct elf_file *file = tracker_module_file(sites->tracker, place.module);
    if (!file)
        return facts;
    facts.in_runtime = is_runtime_library(file->name);
    facts.in_musl = file_may_hold_musl(file);
    facts.in_openmp = facts.in_runtime && strstr(file->name, "libgomp");
    const char *name = module_symbols_function(&sites->symbols, place);
    if (name) {
        AUTO_FREE char *demangled = demangle(name);
        facts.is_raw_system_call = string_equal(demangled, "syscall");
        facts.as_library = meaning_of_library_call(name);
        if (!facts.in_runtime)
            facts.as_program = meaning_of_program_call(demangled);
    }
    if (is_io_library(file->name))
        facts.as_program = (struct call_meaning){true, WAIT_IO};
    const char *callee = module_symbols_callee(&sites->symbols, place);
    if (callee)
        facts.callee = meaning_of_library_call(callee);
    return facts;
}

static struct place_facts facts_of(struct sites *sites, struct code_place place)
{
    if (sites->facts.count >= PLACE_LIMIT) {
        sites->facts.count = 0;
        id_map_clear(&sites->facts_by_place);
    }
    const uint32_t number =
        id_map_intern(&sites->facts_by_place, place_key(place), (uint32_t)sites->facts.count + 1);
    if (number > sites->facts.count)
        vector_push(&sites->facts, study_place(sites, place));
    return sites->facts.items[number - 1];
}

/* The innermost function decides the reason; its callers may give it a better name (usleep). */
static void refine(struct call_meaning *meaning, struct call_meaning outer)
{
    if (!meaning->known || (outer.function && outer.reason == meaning->reason))
        *meaning = outer;
}

/* The frames that may be a runtime's come first. In a static program, any may. */
static struct call_meaning read_library_frames(struct sites *sites, const struct code_place *places,
                                               size_t count)
{
    struct call_meaning meaning = {0};
    const bool dynamic = facts_of(sites, places[0]).in_runtime;
    bool in_openmp = false;
    for (size_t i = 0; i < MIN(count, dynamic ? LIBRARY_FRAME_LIMIT : PROGRAM_FRAME_LIMIT); i++) {
        const struct place_facts facts = facts_of(sites, places[i]);
        if (i > 0)
            refine(&meaning, facts.callee);
        if (dynamic && !facts.in_runtime)
            return meaning;
        refine(&meaning, facts.as_library);
        in_openmp |= facts.in_openmp;
    }
    /* With none of the program's code under it, this is a worker that has no work. */
    if (!meaning.known && in_openmp && count > 2)
        return meaning_of_library_call("gomp_thread_start");
    return meaning;
}

struct stack_reading sites_read_stack(struct sites *sites)
{
    const struct code_place *places;
    const size_t count = tracker_last_places(sites->tracker, &places);
    if (count == 0)
        return (struct stack_reading){0};
    const struct place_facts leaf = facts_of(sites, places[0]);
    struct stack_reading reading = {read_library_frames(sites, places, count),
                                    leaf.in_runtime && !leaf.is_raw_system_call, places[0].module,
                                    leaf.in_musl};
    if (reading.in_c_library)
        return reading;
    for (size_t i = 0; i < MIN(count, PROGRAM_FRAME_LIMIT + 1) && !reading.meaning.known; i++)
        reading.meaning = facts_of(sites, places[i]).as_program;
    return reading;
}

static struct wait_site make_site(struct sites *sites, struct call_meaning meaning,
                                  struct lock_ref lock, uint32_t stack)
{
    struct wait_site site = {.reason = meaning.reason, .stack = stack};
    if (sites->selection->patterns.count &&
        !(meaning.function && selection_matches(sites->selection, meaning.function)))
        return site;
    site.lock = lock;
    if (meaning.function)
        site.function = ledger_function(sites->ledger, meaning.function, false);
    return site;
}

/* Where its C library does not show the layout, a symbol is believed before our own headers. */
static uint64_t start_of_condition(struct sites *sites, struct lock_ref lock, uint64_t word)
{
    struct code_place place;
    const struct symbol *object = tracker_locate(sites->tracker, lock.pid, word, &place)
                                      ? module_symbols_variable(&sites->symbols, place)
                                      : NULL;
    if (!object)
        return lock.address;
    const uint64_t start = word - (place.address - object->start);
    return object->size == sizeof(pthread_cond_t) || lock.address < start ? start : lock.address;
}

static bool is_in_go(struct sites *sites, uint32_t module)
{
    while (sites->is_go.count < module) {
        const struct elf_file *file =
            tracker_module_file(sites->tracker, (uint32_t)sites->is_go.count + 1);
        vector_push(&sites->is_go, file && file_is_go(file));
    }
    return module && sites->is_go.items[module - 1];
}

void sites_note_runtime(struct sites *sites, uint32_t pid)
{
    const struct code_place *places;
    const size_t count = tracker_last_places(sites->tracker, &places);
    for (size_t i = 0; i < count; i++)
        if (is_in_go(sites, places[i].module))
            ledger_add_hidden_locks(sites->ledger, pid, "Go");
}

struct wait_site sites_of_wait(struct sites *sites, uint32_t pid, uint32_t stack,
                               const struct futex_call *call)
{
    sites_note_runtime(sites, pid);
    return sites_of_reading(sites, sites_read_stack(sites), pid, stack, call);
}

struct wait_site sites_of_reading(struct sites *sites, struct stack_reading reading, uint32_t pid,
                                  uint32_t stack, const struct futex_call *call)
{
    struct call_meaning *meaning = &reading.meaning;
    struct lock_ref lock = {0};
    if (call && reading.in_musl && meaning->layout == LAYOUT_GLIBC)
        lock = lock_of_musl_call(meaning, *call, pid);
    else if (call)
        lock = lock_of_futex_call(meaning, *call, pid, reading.in_c_library);
    else if (meaning->reason == WAIT_LOCK || meaning->reason == WAIT_COND)
        *meaning = (struct call_meaning){0};
    if (call && lock.kind == LOCK_COND && meaning->layout == LAYOUT_GLIBC) {
        const uint32_t offset =
            module_symbols_condition_words_offset(&sites->symbols, reading.leaf_module);
        lock.address = offset ? (call->address - offset) & ~UINT64_C(7)
                              : start_of_condition(sites, lock, call->address);
    }
    return make_site(sites, *meaning, lock, stack);
}

static struct code_place missing_place(struct sites *sites, struct code_place caller)
{
    const uint32_t known = id_map_get(&sites->tail_by_place, place_key(caller));
    if (known)
        return sites->tail_callers.items[known - 1];
    if (sites->tail_by_place.count >= PLACE_LIMIT) {
        id_map_clear(&sites->tail_by_place);
        sites->tail_callers.count = 0;
    }
    struct code_place missing = {0};
    tail_caller_find(&sites->symbols, caller, &missing);
    vector_push(&sites->tail_callers, missing);
    id_map_set(&sites->tail_by_place, place_key(caller), (uint32_t)sites->tail_callers.count);
    return missing;
}

uint32_t sites_of_release(struct sites *sites, uint32_t stack)
{
    const struct code_place *places;
    const size_t count = tracker_last_places(sites->tracker, &places);
    size_t index = 0;
    while (index < count && facts_of(sites, places[index]).in_runtime)
        index++;
    if (index == 0 || index == count)
        return stack;
    const struct code_place missing = missing_place(sites, places[index]);
    return missing.module ? tracker_last_stack_with(sites->tracker, index, missing) : stack;
}

static struct spin_loop spin_loop_at(struct sites *sites, struct code_place place)
{
    const uint32_t known = id_map_get(&sites->spin_by_place, place_key(place));
    if (known)
        return (struct spin_loop){known > 1, (uint8_t)(known - 2)};
    const struct elf_file *file = tracker_module_file(sites->tracker, place.module);
    uint8_t code[SPIN_WINDOW_BYTES];
    struct spin_loop loop = {0};
    if (file && elf_file_read(file, place.address - SPIN_WINDOW_BEFORE, code, sizeof(code)))
        loop =
            string_equal(file->arch, "x86_64") ? spin_loop_x86_64(code) : spin_loop_aarch64(code);
    if (sites->spin_by_place.count >= PLACE_LIMIT)
        id_map_clear(&sites->spin_by_place);
    id_map_set(&sites->spin_by_place, place_key(place), loop.found ? 2U + loop.lock_register : 1);
    return loop;
}

bool sites_of_spin(struct sites *sites, const struct raw_stack *sample, uint32_t stack,
                   struct wait_site *site)
{
    const struct code_place *places;
    if (sample->in_kernel || tracker_last_places(sites->tracker, &places) == 0)
        return false;
    const struct spin_loop loop = spin_loop_at(sites, places[0]);
    if (!loop.found)
        return false;
    const struct call_meaning meaning = sites_read_stack(sites).meaning;
    if (meaning.reason != WAIT_LOCK)
        return false;
    struct lock_ref lock = {sample->pid, meaning.kind, LOCK_ADDRESS_OTHER};
    struct registers registers;
    if (meaning.spins_on_argument &&
        registers_load(&registers, HOST_ARCH->sample_layout, sample->registers))
        lock.address = registers.values[loop.lock_register];
    *site = make_site(sites, meaning, lock, stack);
    return site->lock.address != 0;
}
