#include "record/heap/preload/frame_rules.h"

#include "common/base/macros.h"

#include <dwarf.h>
#include <string.h>

#ifdef __x86_64__
#define FP_COLUMN 6
#define SP_COLUMN 7
#else
#define FP_COLUMN 29
#define SP_COLUMN 31
#endif

#define REMEMBERED_LIMIT 8
#define WORD ((int64_t)sizeof(uint64_t))
/* Where a register is, if not at an offset from the top of the frame. */
#define UNCHANGED 0
#define UNDEFINED 1
#define ELSEWHERE 2

struct table_bases {
    void *text, *data, *function;
};
/* libgcc's. */
const uint8_t *find_description(void *address,
                                struct table_bases *bases) __asm__("_Unwind_Find_FDE");

struct frame_row {
    uint64_t top_column;
    int64_t top_offset;
    int64_t fp, return_address;
};

struct frame_program {
    const uint8_t *next;
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    size_t address_bytes; /* in a description; 0 if that varies */
    bool augmented;
    uintptr_t location;
    struct frame_row row, initial, remembered[REMEMBERED_LIMIT];
    size_t remembered_count;
};

static uint64_t take_fixed(struct frame_program *program, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, program->next, size);
    program->next += size;
    return number;
}

static uint64_t take_varying(struct frame_program *program, bool is_signed)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        const uint8_t byte = *program->next++;
        number |= (uint64_t)(byte & 0x7f) << shift % 64;
        if (byte < 0x80)
            return is_signed && byte & 0x40 && shift < 57 ? number | UINT64_MAX << (shift + 7)
                                                          : number;
    }
}

static int64_t take_offset(struct frame_program *program, bool is_signed)
{
    return (int64_t)take_varying(program, is_signed) * program->data_factor;
}

static void skip_block(struct frame_program *program)
{
    const uint64_t size = take_varying(program, false);
    program->next += size;
}

static void set_place(struct frame_program *program, uint64_t column, int64_t place)
{
    if (column == FP_COLUMN)
        program->row.fp = place;
    else if (column == program->return_column)
        program->row.return_address = place;
    else if (column == SP_COLUMN)
        program->row.top_column = UINT64_MAX;
}

static void restore(struct frame_program *program, uint64_t column)
{
    set_place(program, column,
              column == FP_COLUMN ? program->initial.fp : program->initial.return_address);
}

/* The instructions that begin with a register. False for one that is not known. */
static bool run_on_column(struct frame_program *program, uint8_t code, uint64_t column)
{
    switch (code) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_place(program, column, take_offset(program, code == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_restore_extended:
        restore(program, column);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set_place(program, column, code == DW_CFA_undefined ? UNDEFINED : UNCHANGED);
        return true;
    case DW_CFA_register:
        take_varying(program, false);
        set_place(program, column, ELSEWHERE);
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        skip_block(program);
        set_place(program, column, ELSEWHERE);
        return true;
    case DW_CFA_def_cfa:
        program->row.top_offset = (int64_t)take_varying(program, false);
        program->row.top_column = column;
        return true;
    case DW_CFA_def_cfa_register:
        program->row.top_column = column;
        return true;
    default:
        return false;
    }
}

static bool run_extended(struct frame_program *program, uint8_t code)
{
    switch (code) {
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on aarch64, the return address is signed */
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        program->location +=
            take_fixed(program, (size_t)1 << (code - DW_CFA_advance_loc1)) * program->code_factor;
        return true;
    case DW_CFA_remember_state:
        if (program->remembered_count == REMEMBERED_LIMIT)
            return false;
        program->remembered[program->remembered_count++] = program->row;
        return true;
    case DW_CFA_restore_state:
        if (!program->remembered_count)
            return false;
        program->row = program->remembered[--program->remembered_count];
        return true;
    case DW_CFA_def_cfa_offset:
        program->row.top_offset = (int64_t)take_varying(program, false);
        return true;
    case DW_CFA_GNU_args_size:
        take_varying(program, false);
        return true;
    default:
        return run_on_column(program, code, take_varying(program, false));
    }
}

/* Up to the end of the entry, or the row that holds the address. */
static bool run(struct frame_program *program, const uint8_t *entry, uintptr_t address)
{
    uint32_t length;
    memcpy(&length, entry, sizeof(length));
    while (program->next < entry + sizeof(length) + length && program->location <= address) {
        const uint8_t code = *program->next++, kind = code & 0xc0, operand = code & 0x3f;
        if (kind == DW_CFA_advance_loc)
            program->location += operand * program->code_factor;
        else if (kind == DW_CFA_offset)
            set_place(program, operand, take_offset(program, false));
        else if (kind == DW_CFA_restore)
            restore(program, operand);
        else if (!run_extended(program, code))
            return false;
    }
    return true;
}

static size_t encoded_bytes(uint64_t encoding)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    return sizes[encoding & 7];
}

static bool take_augmentation(struct frame_program *program, char letter)
{
    if (letter == 'z') {
        program->augmented = true;
        take_varying(program, false);
    } else if (letter == 'R') {
        program->address_bytes = encoded_bytes(take_fixed(program, 1));
    } else if (letter == 'P') {
        const size_t size = encoded_bytes(take_fixed(program, 1));
        program->next += size;
        return size != 0;
    } else if (letter == 'L') {
        program->next++;
    } else {
        return letter == 'B'; /* which only says how return addresses are signed */
    }
    return true;
}

/* Reads and runs the entry that many descriptions have in common. */
static bool begin(struct frame_program *program, const uint8_t *common)
{
    const uint8_t version = common[8];
    const char *letters = (const char *)common + 9;
    program->next = (const uint8_t *)letters + strlen(letters) + 1;
    program->address_bytes = sizeof(uintptr_t);
    program->code_factor = take_varying(program, false);
    program->data_factor = (int64_t)take_varying(program, true);
    program->return_column = take_varying(program, false);
    bool known = version == 1 || version == 3;
    for (; known && *letters; letters++)
        known = take_augmentation(program, *letters);
    known = known && program->address_bytes && run(program, common, UINTPTR_MAX);
    program->initial = program->row;
    return known;
}

static bool fits(int64_t offset)
{
    return offset >= 0 && offset % WORD == 0 && offset / WORD < STEP_WORD_LIMIT;
}

static union frame_step step_of(const struct frame_row *row)
{
    if (row->return_address == UNDEFINED)
        return (union frame_step){.kind = STEP_ROOT};
    if ((row->top_column != SP_COLUMN && row->top_column != FP_COLUMN) || !fits(row->top_offset) ||
        !fits(-row->fp) || !fits(-row->return_address) || row->return_address == UNCHANGED)
        return (union frame_step){.kind = STEP_INTRICATE};
    return (union frame_step){.kind = row->top_column == SP_COLUMN ? STEP_FROM_SP : STEP_FROM_FP,
                              .top = (uint64_t)(row->top_offset / WORD),
                              .return_below_top = (uint64_t)(-row->return_address / WORD),
                              .fp_below_top = (uint64_t)(-row->fp / WORD)};
}

/* The kernel's return from a signal handler has no table on aarch64, and libgcc knows its code. */
static union frame_step step_without_table(void)
{
#ifdef __aarch64__
    return (union frame_step){.kind = STEP_INTRICATE};
#else
    return (union frame_step){.kind = STEP_NO_TABLE};
#endif
}

union frame_step frame_step_at(uintptr_t return_address)
{
    const uintptr_t call = return_address - 1;
    struct table_bases bases;
    const uint8_t *description = find_description((void *)call, &bases);
    if (!description)
        return step_without_table();
    struct frame_program program = {.next = description + 4};
    if (!begin(&program, description + 4 - take_fixed(&program, 4)))
        return (union frame_step){.kind = STEP_INTRICATE};
    program.next = description + 8 + 2 * program.address_bytes;
    if (program.augmented)
        skip_block(&program);
    program.location = (uintptr_t)bases.function;
    return run(&program, description, call) ? step_of(&program.row)
                                            : (union frame_step){.kind = STEP_INTRICATE};
}
