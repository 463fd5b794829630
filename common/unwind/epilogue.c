#include "common/unwind/epilogue.h"

#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/unwind/instruction.h"

/* A tail call further away than this is not followed. */
#define REACH_BYTES (16 * KIB)
#define STEP_LIMIT 2000
#define FRAME_LIMIT_BYTES MIB
#define CALL_ALIGNMENT 16
#define MACHINE_REGISTERS 16
#define MACHINE_RSP 4

bool file_may_hold_musl(const struct elf_file *file)
{
    static const char *const foreign[] = {".interp", ".note.ABI-tag", ".gnu.version", ".gopclntab"};
    for (size_t i = 0; i < ARRAY_COUNT(foreign); i++)
        if (elf_file_section(file, foreign[i]))
            return false;
    return file->entry && elf_file_section(file, ".text");
}

/* One way through the code. Depths count up from the stack pointer at its start. */
struct code_path {
    size_t position;
    int64_t depth;
    bool has_called;
    int64_t call_depth;
    uint32_t popped_at[MACHINE_REGISTERS]; /* the depth, plus 1; or 0 */
};

static bool follows_call(struct bytes code, size_t end)
{
    return end >= CALL_WINDOW_BYTES && end <= code.size &&
           arch_x86_64.decode_call(code.data + end - CALL_WINDOW_BYTES).found;
}

/* The stack is aligned at every call. If not, the path has run on from one that never returns. */
static bool pass_call(struct code_path *path)
{
    const bool aligned =
        !path->has_called || (path->depth - path->call_depth) % CALL_ALIGNMENT == 0;
    path->has_called = true;
    path->call_depth = path->depth;
    return aligned;
}

/* `rest` starts at the ModRM byte. False if the stack pointer gets a value that we cannot know. */
static bool pass_wide(struct code_path *path, uint8_t rex, uint8_t opcode, const uint8_t *rest)
{
    const uint8_t middle = rest[0] >> 3 & 7;
    const bool targets_rsp = (rest[0] & 0xc7) == (0xc0 | MACHINE_RSP) && !(rex & 1);
    if (targets_rsp && (opcode == 0x81 || opcode == 0x83)) {
        int32_t constant = rest[1] < 128 ? rest[1] : rest[1] - 256;
        if (opcode == 0x81)
            memcpy(&constant, rest + 1, sizeof(constant));
        path->depth += middle == 0 ? constant : -(int64_t)constant;
        return middle == 0 || middle == 5; /* add, sub */
    }
    if (opcode == 0x8b || opcode == 0x8d) /* mov, lea */
        return middle != MACHINE_RSP || (rex & 4);
    return !targets_rsp || (opcode != 0x89 && opcode != 0x01 && opcode != 0x29);
}

static bool pass_instruction(struct code_path *path, const uint8_t *bytes)
{
    const uint8_t rex = (bytes[0] & 0xf0) == 0x40 ? *bytes++ : 0;
    const uint8_t opcode = bytes[0];
    const uint8_t group = opcode == 0xff ? bytes[1] >> 3 & 7 : 0;
    if (opcode == 0xe8 || group == 2)
        return pass_call(path);
    if ((opcode & 0xf8) == 0x58) {
        if (path->depth >= 0)
            path->popped_at[(opcode & 7) | (rex & 1) << 3] = (uint32_t)path->depth + 1;
        path->depth += WORD_BYTES;
    } else if ((opcode & 0xf8) == 0x50 || opcode == 0x68 || opcode == 0x6a || group == 6) {
        path->depth -= WORD_BYTES;
    } else if (rex & 8) {
        return pass_wide(path, rex, opcode, bytes + 1);
    }
    return opcode != 0xc9; /* leave */
}

static bool is_whole_frame(const struct code_path *path)
{
    return path->depth >= 0 && path->depth < (int64_t)FRAME_LIMIT_BYTES &&
           (!path->has_called ||
            (path->depth + WORD_BYTES - path->call_depth) % CALL_ALIGNMENT == 0);
}

static bool find_return(struct bytes code, struct code_path *path)
{
    CLEANUP(id_map_deinit) struct id_map visited = {0};
    AUTO_VECTOR VECTOR(struct code_path) pending = {0};
    vector_push(&pending, *path);
    while (pending.count && visited.count < STEP_LIMIT) {
        *path = pending.items[--pending.count];
        const size_t position = path->position;
        if (position >= code.size || id_map_get(&visited, position))
            continue;
        id_map_set(&visited, position, 1);
        uint8_t bytes[INSTRUCTION_LIMIT_BYTES] = {0};
        const size_t size = MIN(code.size - position, sizeof(bytes));
        memcpy(bytes, code.data + position, size);
        const struct instruction_flow next = instruction_decode_x86_64((struct bytes){bytes, size});
        if (next.flow == FLOW_RETURN && is_whole_frame(path))
            return true;
        if (next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP) {
            path->position = position + (size_t)next.distance;
            vector_push(&pending, *path);
        }
        path->position = position + next.size;
        if (next.flow == FLOW_BRANCH || (next.flow == FLOW_NEXT && pass_instruction(path, bytes)))
            vector_push(&pending, *path);
    }
    return false;
}

static const struct unwind_rule *rule_of_path(const struct code_path *path, struct interner *store)
{
    /* The registers that a function must preserve, by the machine's number and by DWARF's. */
    static const uint8_t preserved[][2] = {{3, 3}, {5, 6}, {12, 12}, {13, 13}, {14, 14}, {15, 15}};
    AUTO_FREE struct unwind_rule *rule =
        allocate(1, sizeof(*rule) + (ARRAY_COUNT(preserved) + 1) * sizeof(*rule->saved));
    rule->return_register = arch_x86_64.return_address;
    rule->base_register = arch_x86_64.stack_pointer;
    rule->base_offset = (int32_t)path->depth + WORD_BYTES;
    rule->saved[rule->saved_count++] = (struct saved_register){-WORD_BYTES, rule->return_register};
    for (size_t i = 0; i < ARRAY_COUNT(preserved); i++) {
        const int32_t depth = (int32_t)path->popped_at[preserved[i][0]] - 1;
        if (depth >= 0)
            rule->saved[rule->saved_count++] =
                (struct saved_register){depth - rule->base_offset, preserved[i][1]};
    }
    const size_t size = sizeof(*rule) + rule->saved_count * sizeof(*rule->saved);
    return interner_key(store, interner_add(store, rule, size));
}

/* exit(main()), and the same for a thread: an indirect call, whose result goes to another. */
static bool is_start_of_thread(struct bytes code, size_t end)
{
    static const char passes_on[] = "\x48\x89\xc7\xe8"; /* mov %rax, %rdi; call */
    const size_t size = sizeof(passes_on) - 1;
    return code.size - end >= size &&
           !arch_x86_64.decode_call(code.data + end - CALL_WINDOW_BYTES).direct &&
           (memcmp(code.data + end, passes_on, size) == 0 ||
            memcmp(code.data + end, passes_on + 1, size - 1) == 0);
}

const struct unwind_rule *epilogue_rule(struct bytes code, size_t position, struct interner *store)
{
    const bool is_caller = follows_call(code, position + 1);
    struct code_path path = {.position = position + is_caller, .has_called = is_caller};
    if (find_return(code, &path))
        return rule_of_path(&path, store);
    return is_caller && is_start_of_thread(code, position + 1) ? rule_of_kind(RULE_ROOT) : NULL;
}

const struct unwind_rule *epilogue_rule_in_file(const struct elf_file *file, uint64_t address,
                                                struct interner *store)
{
    const struct elf_segment *segment = elf_file_segment_at(file, address);
    const uint64_t position = segment ? address - segment->address : 0;
    if (!segment || position >= segment->file_size || !string_equal(file->arch, "x86_64"))
        return NULL;
    const size_t before = MIN(position, REACH_BYTES);
    const size_t size = before + MIN(segment->file_size - position, REACH_BYTES);
    AUTO_FREE uint8_t *code = reallocate(NULL, size, 1);
    return elf_file_read(file, address - before, code, size)
               ? epilogue_rule((struct bytes){code, size}, before, store)
               : NULL;
}
