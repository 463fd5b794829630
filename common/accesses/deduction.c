#include "common/accesses/deduction.h"

#include "common/symbols/elf_file.h"

#define BUDGET_BYTES (32 * MIB)
#define SAMPLES_BEFORE_STRIDE 3 /* most places get fewer, and following a loop takes long */
#define RED_ZONE_BYTES 128
#define TAG_BITS 8 /* of an address, which aarch64 ignores */

void deduction_deinit(struct deduction *deduction)
{
    VECTOR_EACH (routine, &deduction->routines)
        routine_deinit(routine);
    vector_deinit(&deduction->routines);
    vector_deinit(&deduction->places);
    id_map_deinit(&deduction->place_numbers);
    id_map_deinit(&deduction->routine_numbers);
    *deduction = (struct deduction){deduction->tracker, deduction->arch};
}

void deduction_begin_segment(struct deduction *deduction)
{
    VECTOR_EACH (place, &deduction->places)
        place->stack = place->loop_stack = 0;
}

static uint64_t key_of(uint32_t module, uint64_t address)
{
    return hash_number(module) ^ address;
}

static uint32_t find_routine(struct deduction *deduction, uint32_t module, struct symbol function)
{
    const uint32_t fresh = (uint32_t)deduction->routines.count + 1;
    const uint32_t number =
        id_map_intern(&deduction->routine_numbers, key_of(module, function.start), fresh);
    if (number == fresh) {
        const size_t size = MIN(function.size, ROUTINE_LIMIT_BYTES);
        AUTO_FREE uint8_t *code = NEW_ARRAY(uint8_t, size);
        const bool is_read = elf_file_read(tracker_module_file(deduction->tracker, module),
                                           function.start, code, size);
        routine_init(vector_add(&deduction->routines), deduction->arch,
                     (struct bytes){code, is_read ? size : 0});
        deduction->used_bytes += 3 * size;
    }
    return number;
}

static struct sampled_place study(struct deduction *deduction, struct code_place place,
                                  bool is_precise)
{
    const struct symbol function = tracker_function_at(deduction->tracker, place);
    const uint32_t number = function.size ? find_routine(deduction, place.module, function) : 0;
    const struct routine *routine = number ? &deduction->routines.items[number - 1] : NULL;
    const uint64_t offset = place.address - function.start;
    if (!routine || !routine_has_instruction(routine, offset))
        return (struct sampled_place){.culprit.gap = GAP_UNDECODED,
                                      .function_start = place.address};
    return (struct sampled_place){
        .culprit = (is_precise ? culprit_at_end_of : culprit_find)(routine, (uint32_t)offset),
        .routine = number,
        .function_start = function.start};
}

static struct sampled_place *find_place(struct deduction *deduction, struct code_place place,
                                        bool is_precise)
{
    if (deduction->used_bytes > BUDGET_BYTES)
        deduction_deinit(deduction);
    const uint32_t fresh = (uint32_t)deduction->places.count + 1;
    const uint32_t number =
        id_map_intern(&deduction->place_numbers, key_of(place.module, place.address), fresh);
    if (number == fresh) {
        vector_push(&deduction->places, study(deduction, place, is_precise));
        deduction->used_bytes += sizeof(struct sampled_place);
    }
    return &deduction->places.items[number - 1];
}

static void add_stride(struct deduction *deduction, uint32_t module, struct sampled_place *place,
                       const struct registers *registers, struct access_row *row)
{
    if (place->sample_count < SAMPLES_BEFORE_STRIDE &&
        ++place->sample_count == SAMPLES_BEFORE_STRIDE)
        place->stride =
            stride_find(&deduction->routines.items[place->routine - 1], place->culprit.offset);
    if (!place->stride.is_known)
        return;
    if (!place->loop_stack)
        place->loop_stack = tracker_place_stack(
            deduction->tracker,
            (struct code_place){module, place->function_start + place->stride.loop_end});
    row->flags |= ACCESS_HAS_STRIDE | (place->stride.is_filled ? ACCESS_FILLS_STRIDE : 0);
    row->stride_bytes = stride_bytes(&place->stride, registers);
    row->loop_stack = place->loop_stack;
}

/* A thread's stack may share a mapping with anything, but the unwinder has just found its extent.
 */
static bool is_on_stack(const struct deduction *deduction, const struct culprit *culprit,
                        const struct registers *registers, uint64_t address)
{
    const uint8_t pointer = deduction->arch->stack_pointer;
    const uint64_t lowest = registers->values[pointer] - RED_ZONE_BYTES;
    return sum_registers(&culprit->address) == register_bit(pointer) ||
           address - lowest < RED_ZONE_BYTES + tracker_last_needed_bytes(deduction->tracker);
}

bool deduction_apply(struct deduction *deduction, const struct raw_stack *sample,
                     struct pending_access *access)
{
    struct registers registers = {0};
    if (!registers_load(&registers, deduction->arch->sample_layout, sample->registers))
        return false;
    const struct code_place code =
        tracker_code_place(deduction->tracker, sample->pid, registers.pc);
    struct sampled_place *place = find_place(deduction, code, sample->registers_are_precise);
    const struct culprit *culprit = &place->culprit;
    if (!culprit->access && !culprit->gap)
        return false;
    if (!place->stack)
        place->stack = tracker_place_stack(
            deduction->tracker,
            (struct code_place){code.module, place->function_start + culprit->offset});
    struct access_row *row = &access->row;
    row->stack = place->stack;
    row->flags = culprit->access;
    row->size_bytes = culprit->access_bytes;
    row->gap = culprit->gap;
    if (culprit->access)
        add_stride(deduction, code.module, place, &registers, row);
    if (culprit->gap)
        return true;
    row->address =
        sum_evaluate(&culprit->address, &registers) + (culprit->is_relative ? registers.pc : 0);
    if (deduction->arch == &arch_aarch64)
        row->address &= UINT64_MAX >> TAG_BITS;
    access->kind = is_on_stack(deduction, culprit, &registers, row->address) ? DATA_STACK : 0;
    return true;
}
