#include "common/operands/stride.h"

#define LOOP_LIMIT_BYTES 2048
#define LINE_BYTES 64

/* A sum of what the registers were when the round began. It wraps, as they do. */
struct linear_form {
    bool is_known;
    uint64_t constant;
    uint64_t factors[REGISTER_LIMIT];
};

struct round {
    struct linear_form registers[REGISTER_LIMIT];
    uint32_t written;
    VECTOR(struct linear_form) addresses; /* of all its loads and stores */
    size_t wanted;                        /* which of them is asked about */
};

static void add_multiple(struct linear_form *sum, const struct linear_form *form, uint64_t factor)
{
    if (!factor)
        return;
    sum->is_known &= form->is_known;
    sum->constant += factor * form->constant;
    for (size_t i = 0; i < REGISTER_LIMIT; i++)
        sum->factors[i] += factor * form->factors[i];
}

static struct linear_form form_of(const struct round *round, const struct register_sum *sum)
{
    struct linear_form form = {true, (uint64_t)sum->constant};
    for (size_t i = 0; i < ARRAY_COUNT(sum->terms); i++)
        add_multiple(&form, &round->registers[sum->terms[i].number],
                     (uint64_t)sum->terms[i].factor);
    return form;
}

static const struct routine_jump *find_loop(const struct routine *routine, uint32_t offset)
{
    const struct routine_jump *loop = NULL;
    VECTOR_EACH (jump, &routine->jumps)
        if (jump->to <= offset && offset < jump->from &&
            routine_has_instruction(routine, jump->to) &&
            jump->from - jump->to < (loop ? loop->from - loop->to : LOOP_LIMIT_BYTES))
            loop = jump;
    return loop;
}

/* Marks the bytes that a round may skip or repeat. False if its end cannot be reached. */
static bool mark_unsure(const struct routine *routine, const struct routine_jump *loop,
                        bool *is_unsure)
{
    VECTOR_EACH (jump, &routine->jumps) {
        if (jump->from < loop->to || jump->from >= loop->from)
            continue;
        const bool stays = jump->to >= loop->to && jump->to <= loop->from;
        if (!stays && !jump->may_go_on && !is_unsure[jump->from - loop->to])
            return false;
        const uint32_t end = jump->to == loop->to ? loop->from : MAX(jump->from, jump->to);
        for (uint32_t at = jump->to == loop->to ? jump->from : MIN(jump->from, jump->to);
             stays && at < end; at++)
            is_unsure[at - loop->to] = true;
    }
    return true;
}

static void apply(struct round *round, const struct effect *effect, bool is_unsure)
{
    const struct linear_form result = form_of(round, &effect->result);
    round->written |= effect->written;
    for (uint32_t left = effect->written; left; left &= left - 1)
        round->registers[__builtin_ctz(left)].is_known = false;
    if (effect->has_result && !is_unsure)
        round->registers[effect->target] = result;
}

static bool follow_round(struct round *round, const struct routine *routine,
                         const struct routine_jump *loop, uint32_t offset)
{
    bool is_unsure[LOOP_LIMIT_BYTES] = {0};
    if (!mark_unsure(routine, loop, is_unsure))
        return false;
    for (size_t i = 0; i < REGISTER_LIMIT; i++) {
        round->registers[i].is_known = true;
        round->registers[i].factors[i] = 1;
    }
    round->wanted = SIZE_MAX;
    for (uint32_t at = loop->to; at < loop->from;) {
        const struct effect effect = routine_effect(routine, at);
        if (effect.access && !effect.is_opaque) {
            if (at == offset)
                round->wanted = round->addresses.count;
            vector_push(&round->addresses, form_of(round, &effect.address));
        }
        apply(round, &effect, is_unsure[at - loop->to]);
        at += effect.size;
    }
    return round->wanted != SIZE_MAX;
}

/* The address in the next round, less that in this one. */
static bool find_step(const struct round *round, struct register_sum *step)
{
    const struct linear_form *address = &round->addresses.items[round->wanted];
    struct linear_form change = {address->is_known};
    for (size_t i = 0; i < REGISTER_LIMIT; i++) {
        add_multiple(&change, &round->registers[i], address->factors[i]);
        change.factors[i] -= address->factors[i];
    }
    *step = (struct register_sum){(int64_t)change.constant};
    size_t count = 0;
    for (uint8_t i = 0; i < REGISTER_LIMIT; i++) {
        if (!change.factors[i])
            continue;
        if (round->written & register_bit(i) || count == ARRAY_COUNT(step->terms))
            return false;
        /* It may be an int, and no stride is longer than one. */
        step->terms[count++] =
            (struct register_term){(int64_t)change.factors[i], i, TERM_LOW_SIGNED};
    }
    return change.is_known;
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Of the accesses that move together with the wanted one. */
static void judge_neighbours(struct stride *stride, const struct round *round)
{
    const int64_t step = stride->step.constant;
    const struct linear_form *own = &round->addresses.items[round->wanted];
    const uint64_t span = step < 0 ? -(uint64_t)step : (uint64_t)step;
    AUTO_VECTOR u64_vector phases = {0};
    VECTOR_EACH (other, &round->addresses) {
        const int64_t distance = (int64_t)(other->constant - own->constant);
        if (other->is_known && memcmp(other->factors, own->factors, sizeof(own->factors)) == 0)
            vector_push(&phases, (uint64_t)(distance % (int64_t)span + (int64_t)span) % span);
    }
    vector_sort(&phases, compare_numbers);
    size_t count = 0;
    VECTOR_EACH (phase, &phases)
        if (!count || *phase != phases.items[count - 1])
            phases.items[count++] = *phase;
    bool are_even = count && span % count == 0;
    uint64_t line_count = 0;
    for (size_t i = 0; i < count; i++) {
        are_even &= phases.items[i] == i * (span / count);
        line_count += !i || phases.items[i] / LINE_BYTES != phases.items[i - 1] / LINE_BYTES;
    }
    stride->copies = are_even ? (uint32_t)count : 1;
    stride->is_filled = 2 * line_count * LINE_BYTES > span;
}

struct stride stride_find(const struct routine *routine, uint32_t offset)
{
    const struct routine_jump *loop = find_loop(routine, offset);
    if (!loop)
        return (struct stride){0};
    AUTO_FREE struct round *round = NEW(struct round);
    struct stride stride = {.loop_end = loop->from, .copies = 1};
    stride.is_known = follow_round(round, routine, loop, offset) &&
                      find_step(round, &stride.step) &&
                      stride.step.constant == (int32_t)stride.step.constant;
    if (stride.is_known && stride.step.constant && !sum_registers(&stride.step))
        judge_neighbours(&stride, round);
    vector_deinit(&round->addresses);
    return stride;
}

int64_t stride_bytes(const struct stride *stride, const struct registers *registers)
{
    return (int64_t)sum_evaluate(&stride->step, registers) / stride->copies;
}
