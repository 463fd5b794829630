#include "record/python/guess.h"

#include "common/base/clock.h"

#define PAGE_BYTES 4096
#define SEARCH_PAGES 4 /* back from an instruction, for the start of its code object */
#define SLOT_LIMIT 128
#define CODE_LIMIT_BYTES (PYTHON_NO_POSITION * 2)
#define RANGE_LIMIT 65536
#define SEEN_WORD_LIMIT (256 * 1024)
#define LOOK_INTERVAL_NS (100 * NS_PER_US)

struct instruction_range {
    uint64_t start, end;
    uint64_t code_address, key;
};

struct guess_work {
    struct python_guesser *guesser;
    const struct python_reader *reader;
    const struct python_layout *layout;
    const struct stack_draft *draft;
    struct stack_copy copy;
    struct registers registers; /* of the frame with the next index */
    size_t index;
};

void python_guesser_deinit(struct python_guesser *guesser)
{
    vector_deinit(&guesser->ranges);
    id_map_deinit(&guesser->tried_words);
    id_map_deinit(&guesser->threads);
    vector_deinit(&guesser->thread_states);
    id_map_deinit(&guesser->sightings);
    vector_deinit(&guesser->seen_words);
    vector_deinit(&guesser->words);
    vector_deinit(&guesser->candidates);
    *guesser = (struct python_guesser){0};
}

void python_guesser_tick(struct python_guesser *guesser)
{
    id_map_clear(&guesser->tried_words);
    id_map_clear(&guesser->threads);
    guesser->thread_states.count = 0;
}

/* Where instructions lie. */

/* The index of the first range that ends above the address. */
static size_t rank_of(const struct python_guesser *guesser, uint64_t address)
{
    size_t low = 0, high = guesser->ranges.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (guesser->ranges.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct instruction_range *range_at(const struct python_guesser *guesser,
                                                uint64_t address)
{
    const size_t index = rank_of(guesser, address);
    return index < guesser->ranges.count && guesser->ranges.items[index].start <= address
               ? &guesser->ranges.items[index]
               : NULL;
}

static void put_range(struct python_guesser *guesser, struct instruction_range range)
{
    if (guesser->ranges.count >= RANGE_LIMIT)
        guesser->ranges.count = 0;
    const size_t first = rank_of(guesser, range.start);
    size_t end = first;
    while (end < guesser->ranges.count && guesser->ranges.items[end].start < range.end)
        end++;
    const size_t later_count = guesser->ranges.count - end;
    vector_reserve(&guesser->ranges, first + 1 + later_count);
    struct instruction_range *ranges = guesser->ranges.items;
    memmove(ranges + first + 1, ranges + end, later_count * sizeof(range));
    ranges[first] = range;
    guesser->ranges.count = first + 1 + later_count;
}

static bool learn_code(struct guess_work *work, uint64_t address)
{
    const struct target_memory *memory = work->reader->memory;
    struct python_code code;
    if (!python_reader_code(work->reader, address, &code))
        return false;
    const bool is_inline = work->layout->minor >= 11;
    const uint64_t holder =
        is_inline ? address : target_word(memory, address + work->layout->code_instructions);
    const uint64_t start =
        holder + (is_inline ? work->layout->code_instructions : PYTHON_BYTES_DATA);
    const uint64_t size = target_word(memory, holder + PYTHON_OBJECT_LENGTH) << is_inline;
    /* After the last instruction, the pointer to the next is just past the end. */
    if (size && size < CODE_LIMIT_BYTES && start < INT64_MAX)
        put_range(work->guesser,
                  (struct instruction_range){start, start + size + 1, address, code.key});
    return true;
}

static void search_back(struct guess_work *work, uint64_t address)
{
    uint64_t words[PAGE_BYTES / WORD_BYTES];
    uint64_t page = address - address % PAGE_BYTES;
    size_t count = address % PAGE_BYTES / WORD_BYTES;
    for (size_t i = 0; i < SEARCH_PAGES; i++, page -= PAGE_BYTES, count = ARRAY_COUNT(words)) {
        if (count && !target_read(work->reader->memory, page, words, count * WORD_BYTES))
            return;
        while (count--)
            if (words[count] == work->reader->runtime->code_type &&
                learn_code(work, page + count * WORD_BYTES - PYTHON_OBJECT_TYPE))
                return;
    }
}

/* Before 3.11 instructions do not lead to their code, but the loop also holds that, or its frame.
 */
static void try_word(struct guess_work *work, uint64_t word)
{
    struct python_guesser *guesser = work->guesser;
    if (id_map_get(&guesser->tried_words, word))
        return;
    id_map_set(&guesser->tried_words, word, true);
    if (work->layout->minor >= 11)
        search_back(work, word);
    else if (word % WORD_BYTES == 0 && !learn_code(work, word))
        learn_code(work, target_word(work->reader->memory, word + work->layout->frame_code));
}

/* What one call of the loop was running. */

static void add_candidate(struct guess_work *work, uint64_t word)
{
    if (word >= 16 * PAGE_BYTES && word >> 48 == 0 && word % 2 == 0 &&
        word - work->copy.start >= work->copy.bytes.size)
        vector_push(&work->guesser->candidates, word);
}

static bool unwind_to(struct guess_work *work, size_t index)
{
    const struct stack_draft *draft = work->draft;
    for (; work->index < index; work->index++) {
        const uint64_t pc = draft->stack.frames.items[work->index].pc;
        const struct unwind_rule *rule =
            stack_draft_rule_at(draft, pc - (work->index > draft->kernel_count));
        if (rule_apply(rule, draft->arch, &work->copy, &work->registers) > STEP_INTERRUPTED)
            return false;
    }
    return work->registers.values[draft->arch->stack_pointer] ==
           draft->stack.frames.items[index].stack_pointer;
}

/* Returns how many of them, which come first, are from registers. */
static size_t list_candidates(struct guess_work *work, size_t index)
{
    const struct stack_draft *draft = work->draft;
    const struct captured_frame *frame = &draft->stack.frames.items[index];
    work->guesser->candidates.count = 0;
    const uint32_t preserved = unwind_to(work, index) ? draft->arch->preserved : 0;
    const uint32_t others = index == draft->kernel_count ? ~preserved : 0;
    const uint32_t sets[] = {preserved, others};
    for (size_t set = 0; set < ARRAY_COUNT(sets); set++)
        for (size_t i = 0; i < draft->arch->register_count; i++)
            if (sets[set] >> i & 1)
                add_candidate(work, work->registers.values[i]);
    const size_t register_count = work->guesser->candidates.count;
    /* The top of the frame has its caller's registers. */
    const uint64_t end =
        index + 1 < draft->stack.frames.count
            ? frame[1].stack_pointer - 7 * WORD_BYTES * !draft->arch->has_link_register
            : frame->stack_pointer;
    for (uint64_t i = 0, word; i < SLOT_LIMIT && frame->stack_pointer + i * WORD_BYTES < end; i++)
        if (stack_copy_read(&work->copy, frame->stack_pointer + i * WORD_BYTES, &word))
            add_candidate(work, word);
    return register_count;
}

/* The first of these candidates that points past the start of some instructions; or 0. */
static uint64_t choose_among(struct guess_work *work, size_t first, size_t end)
{
    const struct python_guesser *guesser = work->guesser;
    uint64_t at_start = 0;
    for (size_t i = first; i < end; i++) {
        const uint64_t word = guesser->candidates.items[i];
        if (work->layout->minor >= 11)
            try_word(work, word);
        const struct instruction_range *range = range_at(guesser, word);
        if (range && word > range->start)
            return python_frame_word(range->key, (uint32_t)(word - range->start) / 2 - 1);
        if (range && !at_start)
            at_start = python_frame_word(range->key, PYTHON_NO_POSITION);
    }
    return at_start;
}

static uint64_t guess_running(struct guess_work *work, size_t index)
{
    const size_t register_count = list_candidates(work, index);
    if (work->layout->minor < 11)
        VECTOR_EACH (word, &work->guesser->candidates)
            try_word(work, *word);
    return choose_among(work, 0, register_count)
               ?: choose_among(work, register_count, work->guesser->candidates.count);
}

/* Callers, from 3.11 on. */

static uint64_t sighting_key(uint32_t tid, uint64_t word)
{
    return hash_number(word >> PYTHON_POSITION_BITS) + tid;
}

static bool walk_now(struct guess_work *work)
{
    struct python_guesser *guesser = work->guesser;
    const uint32_t number = id_map_intern(&guesser->threads, work->draft->raw->tid,
                                          (uint32_t)guesser->thread_states.count + 1);
    if (number > guesser->thread_states.count)
        vector_push(&guesser->thread_states,
                    python_reader_find_thread(work->reader, work->copy.start));
    return python_reader_walk(work->reader, guesser->thread_states.items[number - 1],
                              &guesser->words);
}

static void look_at_thread(struct guess_work *work)
{
    struct python_guesser *guesser = work->guesser;
    const uint32_t tid = work->draft->raw->tid;
    if (tid == guesser->looked_tid && monotonic_ns() < guesser->looked_ns + LOOK_INTERVAL_NS)
        return;
    const bool is_whole = walk_now(work);
    guesser->looked_tid = tid;
    guesser->looked_ns = monotonic_ns();
    if (!is_whole)
        return;
    if (guesser->seen_words.count >= SEEN_WORD_LIMIT) {
        guesser->seen_words.count = 0;
        id_map_clear(&guesser->sightings);
    }
    VECTOR_EACH (word, &guesser->words) {
        vector_push(&guesser->seen_words, *word);
        if (!(*word & PYTHON_BOUNDARY))
            id_map_set(&guesser->sightings, sighting_key(tid, *word),
                       (uint32_t)guesser->seen_words.count);
    }
    vector_push(&guesser->seen_words, 0);
}

static bool guess_with_sightings(struct guess_work *work, size_t innermost_loop)
{
    struct python_guesser *guesser = work->guesser;
    const uint64_t running = guess_running(work, innermost_loop);
    look_at_thread(work);
    guesser->words.count = 0;
    if (!running)
        return false;
    vector_push(&guesser->words, running);
    const uint32_t next =
        id_map_get(&guesser->sightings, sighting_key(work->draft->raw->tid, running));
    for (size_t i = next; next && guesser->seen_words.items[i]; i++)
        vector_push(&guesser->words, guesser->seen_words.items[i]);
    return next;
}

/* A call that is just beginning or ending shows nothing, and leaves the time to its caller. */
static bool guess_each_call(struct guess_work *work, const u32_vector *loops)
{
    work->guesser->words.count = 0;
    for (size_t i = 0; i < loops->count; i++) {
        const uint64_t running = guess_running(work, loops->items[i]);
        if (running)
            vector_push(&work->guesser->words, running);
        else if (i)
            return false;
    }
    return work->draft->end == WALK_ROOT;
}

struct python_stack python_guess(struct python_guesser *guesser, const struct python_reader *reader,
                                 const struct stack_draft *draft, const u32_vector *loops)
{
    const struct raw_stack *raw = draft->raw;
    struct guess_work work = {guesser,
                              reader,
                              &reader->runtime->layout,
                              draft,
                              {draft->copy_start, raw->memory},
                              .index = draft->kernel_count};
    registers_load(&work.registers, draft->arch->sample_layout, raw->registers);
    const bool is_whole = raw->is_still             ? walk_now(&work)
                          : work.layout->minor < 11 ? guess_each_call(&work, loops)
                                                    : guess_with_sightings(&work, loops->items[0]);
    return (struct python_stack){guesser->words.items, guesser->words.count, is_whole,
                                 !raw->is_still, reader->codes};
}
