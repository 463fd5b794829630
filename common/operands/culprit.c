#include "common/operands/culprit.h"

#define UPDATE_REACH 4 /* instructions from a load to the store of its new value */

static bool terms_equal(struct register_term a, struct register_term b)
{
    return a.factor == b.factor && (!a.factor || (a.number == b.number && a.part == b.part));
}

static int64_t constant_at(const struct effect *effect, uint32_t offset)
{
    return effect->address.constant + (effect->is_relative ? offset : 0);
}

/* A store retires without waiting, so the load of `counter++` must tell that it is written. */
static bool is_stored_back(const struct routine *routine, uint32_t offset,
                           const struct effect *load)
{
    const uint32_t needed = sum_registers(&load->address);
    uint32_t at = offset + load->size, written = load->written;
    for (size_t i = 0; i < UPDATE_REACH && at < routine->size && !(written & needed); i++) {
        const struct effect next = routine_effect(routine, at);
        if (next.access & ACCESS_STORES && next.is_relative == load->is_relative &&
            constant_at(&next, at) == constant_at(load, offset) &&
            terms_equal(next.address.terms[0], load->address.terms[0]) &&
            terms_equal(next.address.terms[1], load->address.terms[1]))
            return true;
        VECTOR_EACH (jump, &routine->jumps)
            if (jump->from == at)
                return false;
        written |= next.written;
        at += next.size;
    }
    return false;
}

static struct culprit blame(const struct routine *routine, uint32_t offset,
                            const struct effect *effect)
{
    struct culprit culprit = {offset,
                              effect->access,
                              effect->access_bytes,
                              effect->is_opaque ? GAP_HIDDEN_BASE : GAP_NONE,
                              effect->address,
                              effect->is_relative};
    if (effect->access == ACCESS_LOADS && is_stored_back(routine, offset, effect))
        culprit.access |= ACCESS_IS_STORED_BACK;
    return culprit;
}

/* Takes back what the instruction did to its own base, if that was only to step it. */
static bool undo(struct register_sum *address, const struct effect *effect)
{
    const uint32_t lost = effect->written & sum_registers(address);
    const struct register_sum *step = &effect->result;
    if (!lost)
        return true;
    if (!effect->has_result || lost != register_bit(effect->target) || address->terms[1].factor ||
        step->terms[1].number == effect->target)
        return false;
    address->constant -= step->constant;
    address->terms[1] = step->terms[1];
    address->terms[1].factor *= -1;
    return true;
}

static struct culprit blame_finished(const struct routine *routine, uint32_t offset,
                                     const struct effect *effect)
{
    struct culprit culprit = blame(routine, offset, effect);
    if (!culprit.gap && !undo(&culprit.address, effect))
        culprit.gap = GAP_OVERWRITTEN;
    return culprit;
}

struct culprit culprit_at_end_of(const struct routine *routine, uint32_t offset)
{
    const struct effect effect = routine_effect(routine, offset);
    return effect.access ? blame_finished(routine, offset, &effect) : (struct culprit){0};
}

struct culprit culprit_find(const struct routine *routine, uint32_t sampled)
{
    const struct effect current = routine_effect(routine, sampled);
    const uint32_t before = routine_previous(routine, sampled);
    const struct effect previous =
        before == NO_OFFSET ? (struct effect){0} : routine_effect(routine, before);
    const bool is_sure = !routine_is_jumped_to(routine, sampled);
    const bool shows_culprit =
        routine->arch == &arch_aarch64 && !(is_sure && previous.access & ACCESS_IS_ATOMIC);
    if (current.access && (current.repeats || shows_culprit))
        return blame(routine, sampled, &current);
    if (!previous.access)
        return (struct culprit){0};
    if (!is_sure)
        return (struct culprit){.offset = sampled, .gap = GAP_JUMPED_TO};
    struct culprit culprit = blame_finished(routine, before, &previous);
    if (culprit.is_relative)
        culprit.address.constant -= previous.size;
    return culprit;
}
