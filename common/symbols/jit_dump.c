#include "common/symbols/jit_dump.h"

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/base/id_map.h"
#include "common/base/interner.h"
#include "common/base/text.h"

#include <elf.h>
#include <unistd.h>

#define MAGIC 0x4a695444
#define V8_PADDING 0xdeadbeef
#define FLAG_COUNTS_CYCLES 1
#define HEADER_BYTES 40
#define PREFIX_BYTES 16
#define LOAD_BYTES 56
#define MOVE_BYTES 64
#define LINES_BYTES 32

#define WINDOW_BYTES (16 * KIB)
#define NAME_LIMIT_BYTES (4 * KIB)
#define CODE_LIMIT (8 * 1024 * 1024)
/* Times that a piece of code may meet a question in all, which takes some seconds. */
#define MEETING_LIMIT (UINT64_C(1) << 30)
/* A runtime may log code a moment after it has begun to run. */
#define LOG_DELAY_NS (100 * NS_PER_MS)
#define CLOCK_SLACK_NS (60 * NS_PER_S)

enum dump_record {
    DUMP_LOAD,
    DUMP_MOVE,
    DUMP_LINES,
};

void jit_dump_deinit(struct jit_dump *dump)
{
    buffer_deinit(&dump->window);
}

bool path_is_jit_dump(const char *path)
{
    const char *name = path_basename(path);
    if (!string_starts_with(name, "jit-"))
        return false;
    const char *pid = name + strlen("jit-");
    const size_t digit_count = strspn(pid, "0123456789");
    return digit_count && string_equal(pid + digit_count, ".dump");
}

struct bytes jit_dump_bytes(struct jit_dump *dump, uint64_t offset, size_t size)
{
    struct buffer *window = &dump->window;
    if (offset < dump->window_offset || offset - dump->window_offset + size > window->size) {
        const size_t wanted = MAX(size, WINDOW_BYTES);
        window->size = 0;
        const ssize_t got = pread(dump->fd, buffer_reserve(window, wanted), wanted, (off_t)offset);
        window->size = got > 0 ? (size_t)got : 0;
        dump->window_offset = offset;
    }
    const size_t first = offset - dump->window_offset;
    return size ? (struct bytes){window->data + first, MIN(size, window->size - first)}
                : (struct bytes){0};
}

static bool read_header(struct jit_dump *dump)
{
    struct cursor header = cursor_over(jit_dump_bytes(dump, 0, HEADER_BYTES));
    const uint32_t magic = cursor_u32(&header), version = cursor_u32(&header);
    const uint32_t size = cursor_u32(&header), machine = cursor_u32(&header);
    dump->is_from_v8 = cursor_u32(&header) == V8_PADDING;
    cursor_bytes(&header, sizeof(uint32_t) + sizeof(uint64_t)); /* its pid and time */
    dump->has_own_clock |= cursor_u64(&header) & FLAG_COUNTS_CYCLES;
    dump->arch = machine == EM_X86_64 ? "x86_64" : machine == EM_AARCH64 ? "aarch64" : NULL;
    if (header.failed)
        return false;
    if (magic != MAGIC || size < HEADER_BYTES)
        dump->problem = "is no jitdump file";
    else if (version > 2)
        dump->problem = "is of a later version of the jitdump format";
    else
        dump->offset = size;
    return !dump->problem;
}

static struct bytes name_of(struct jit_dump *dump, const struct jit_code *code)
{
    return jit_dump_bytes(dump, code->name_offset,
                          MIN(code->bytes_offset - code->name_offset, NAME_LIMIT_BYTES));
}

char *jit_dump_name(struct jit_dump *dump, const struct jit_code *code)
{
    const struct bytes name = name_of(dump, code);
    return name.size && *name.data ? string_copy_bytes(name.data, name.size)
                                   : string_copy("[nameless code]");
}

static bool refuse(struct jit_dump *dump)
{
    dump->problem = "is damaged";
    return false;
}

/* These three are false if the record is not there yet, or is damaged. */
static bool read_load(struct jit_dump *dump, struct cursor body, uint32_t size,
                      struct jit_code *code)
{
    cursor_bytes(&body, 2 * sizeof(uint64_t)); /* its pid, tid, and another view of its address */
    code->start = code->first_start = cursor_u64(&body);
    const uint64_t code_bytes = cursor_u64(&body);
    code->index = cursor_u64(&body);
    if (body.failed)
        return false;
    if (size <= LOAD_BYTES || code_bytes >= size - LOAD_BYTES ||
        code_bytes > UINT64_MAX - code->start)
        return refuse(dump);
    code->size = (uint32_t)code_bytes;
    code->name_offset = dump->offset + LOAD_BYTES;
    code->bytes_offset = dump->offset + size - code_bytes;
    const struct bytes name = name_of(dump, code);
    const uint8_t *end = name.size ? memchr(name.data, 0, name.size) : NULL;
    if (!end && name.size < MIN(code->bytes_offset - code->name_offset, NAME_LIMIT_BYTES))
        return false;
    if (end) /* what pads a record follows its code */
        code->bytes_offset = code->name_offset + (size_t)(end - name.data) + 1;
    code->name_hash = hash_bytes(name.data, end ? (size_t)(end - name.data) : name.size);
    code->lines_offset = dump->lines_start == code->start ? dump->lines_offset : 0;
    dump->lines_offset = 0;
    return true;
}

static bool read_move(struct jit_dump *dump, struct cursor body, uint32_t size,
                      struct jit_code *code)
{
    cursor_bytes(&body, 3 * sizeof(uint64_t)); /* as in a load, and where it was */
    code->start = cursor_u64(&body);
    const uint64_t code_bytes = cursor_u64(&body);
    code->index = cursor_u64(&body);
    code->size = (uint32_t)code_bytes;
    code->was_moved = true;
    if (body.failed)
        return false;
    return (size >= MOVE_BYTES && code_bytes <= MIN(UINT32_MAX, UINT64_MAX - code->start)) ||
           refuse(dump);
}

static bool read_lines(struct jit_dump *dump, struct cursor body, uint32_t size)
{
    dump->lines_start = cursor_u64(&body);
    dump->lines_offset = dump->offset;
    return !body.failed && (size >= LINES_BYTES || refuse(dump));
}

bool jit_dump_next(struct jit_dump *dump, struct jit_code *code)
{
    if (dump->problem || (!dump->offset && !read_header(dump)))
        return false;
    for (;;) {
        struct cursor record = cursor_over(jit_dump_bytes(dump, dump->offset, MOVE_BYTES));
        const uint32_t kind = cursor_u32(&record), size = cursor_u32(&record);
        *code = (struct jit_code){.clock_ns = cursor_u64(&record)};
        if (record.failed || (!kind && !size)) /* a writer may make the file long in advance */
            return false;
        const bool was_read = size < PREFIX_BYTES  ? refuse(dump)
                              : kind == DUMP_LOAD  ? read_load(dump, record, size, code)
                              : kind == DUMP_MOVE  ? read_move(dump, record, size, code)
                              : kind == DUMP_LINES ? read_lines(dump, record, size)
                                                   : true;
        if (!was_read)
            return false;
        dump->offset += size;
        if (code->size)
            return true;
    }
}

static int compare_answers(const void *left, const void *right)
{
    const struct dump_answer *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->tag, b->tag);
}

static size_t first_answer_from(const struct dump_query *query, uint64_t address)
{
    size_t low = 0;
    for (size_t count = query->answers.count; count;) {
        const size_t half = count / 2;
        const bool is_below = query->answers.items[low + half].address < address;
        low += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return low;
}

/* Each of V8's threads logs the code that they share. */
static bool is_logged_again(const struct jit_code *known, const struct jit_code *code)
{
    return known->start == code->start && known->size == code->size &&
           known->name_hash == code->name_hash;
}

static void offer(struct dump_answer *answer, const struct jit_code *code, bool is_dated)
{
    const uint64_t late_ns = is_dated ? code->clock_ns - MIN(code->clock_ns, answer->to_ns) : 0;
    if (is_dated && code->clock_ns <= answer->from_ns) {
        answer->code = *code;
        answer->is_mixed = false;
    } else if (!answer->code.size && late_ns <= LOG_DELAY_NS) {
        answer->code = *code;
    } else if (!late_ns) {
        answer->is_mixed |= !is_logged_again(&answer->code, code);
    }
}

struct loaded_code {
    VECTOR(struct jit_code) codes;
    struct id_map by_index;
};

static void loaded_code_deinit(struct loaded_code *loaded)
{
    vector_deinit(&loaded->codes);
    id_map_deinit(&loaded->by_index);
}

/* Gives a move all that was said of its code. False if nothing was. */
static bool complete_move(const struct loaded_code *loaded, struct jit_code *move)
{
    const uint32_t number = id_map_get(&loaded->by_index, move->index);
    if (!number)
        return false;
    struct jit_code code = loaded->codes.items[number - 1];
    code.clock_ns = move->clock_ns;
    code.start = move->start;
    code.was_moved = true;
    *move = code;
    return true;
}

static void rewind_dump(struct jit_dump *dump)
{
    dump->window.size = 0;
    *dump =
        (struct jit_dump){dump->fd, .has_own_clock = dump->has_own_clock, .window = dump->window};
}

/* Sees what the answers depend on, and lists the numbers of the code that moves. */
static void survey(struct jit_dump *dump, struct dump_query *query, struct id_map *moving)
{
    rewind_dump(dump);
    query->code_count = query->last_clock_ns = 0;
    for (struct jit_code code; jit_dump_next(dump, &code);) {
        if (code.was_moved)
            id_map_set(moving, code.index, true);
        query->last_clock_ns = MAX(query->last_clock_ns, code.clock_ns);
        if (++query->code_count == CODE_LIMIT)
            dump->problem = "has over 8 million pieces of code";
    }
    dump->has_own_clock |=
        query->last_clock_ns - MIN(query->last_clock_ns, query->now_ns) > CLOCK_SLACK_NS;
}

static void offer_all(struct jit_dump *dump, struct dump_query *query, const struct id_map *moving)
{
    CLEANUP(loaded_code_deinit) struct loaded_code loaded = {0};
    uint64_t meeting_count = 0;
    struct jit_code code;
    rewind_dump(dump);
    for (uint64_t left = query->code_count; left && jit_dump_next(dump, &code); left--) {
        if (code.was_moved && !complete_move(&loaded, &code))
            continue;
        if (!code.was_moved && id_map_get(moving, code.index)) {
            vector_push(&loaded.codes, code);
            id_map_set(&loaded.by_index, code.index, (uint32_t)loaded.codes.count);
        }
        for (size_t i = first_answer_from(query, code.start);
             i < query->answers.count && query->answers.items[i].address - code.start < code.size;
             i++, meeting_count++)
            offer(&query->answers.items[i], &code, !dump->has_own_clock);
        if (meeting_count > MEETING_LIMIT)
            dump->problem = "uses the same addresses too often to be followed";
    }
}

void jit_dump_answer(struct jit_dump *dump, struct dump_query *query)
{
    CLEANUP(id_map_deinit) struct id_map moving = {0};
    vector_sort(&query->answers, compare_answers);
    survey(dump, query, &moving);
    if (!dump->problem)
        offer_all(dump, query, &moving);
    /* The part that cannot be read may have put other code at any address. */
    VECTOR_EACH (answer, &query->answers)
        if (dump->problem)
            *answer = (struct dump_answer){answer->address, .tag = answer->tag};
}
