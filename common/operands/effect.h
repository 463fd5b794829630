/*
 * What one instruction does to memory and to the general registers, which go by their DWARF
 * numbers. Where a decoder is unsure it claims less: no address, and more registers written.
 */
#pragma once

#include "common/format/access_records.h"
#include "common/unwind/arch.h"

#define ALL_REGISTERS UINT32_MAX

/* Unused while its factor is 0. */
struct register_term {
    int64_t factor;
    uint8_t number;
    enum __attribute__((packed)) {
        TERM_WHOLE,
        TERM_LOW_UNSIGNED, /* its low 32 bits */
        TERM_LOW_SIGNED,
    } part;
};

struct register_sum {
    int64_t constant;
    struct register_term terms[2];
};

struct effect {
    uint32_t size;    /* 0 if it could not be decoded */
    uint32_t written; /* a bit for each register that it may change */

    /* One of those may be known to become a sum of what the registers were. */
    bool has_result;
    uint8_t target;
    struct register_sum result;

    uint32_t access; /* ACCESS_LOADS, ACCESS_STORES and ACCESS_IS_ATOMIC; or 0 */
    uint32_t access_bytes;
    struct register_sum address;
    bool is_relative; /* the instruction's own address is to be added */
    bool is_opaque;   /* the address also depends on something that no sample has */
    bool repeats;     /* an interrupt may come in the middle of it */
};

typedef struct effect effect_decoder(struct bytes code);
effect_decoder effect_decode_x86_64, effect_decode_aarch64;

static inline effect_decoder *effect_decoder_for(const struct arch *arch)
{
    return arch == &arch_x86_64 ? effect_decode_x86_64 : effect_decode_aarch64;
}

static inline uint32_t register_bit(uint8_t number)
{
    return UINT32_C(1) << number;
}

static inline void effect_assign(struct effect *effect, uint8_t target, struct register_sum result)
{
    effect->written |= register_bit(target);
    effect->has_result = true;
    effect->target = target;
    effect->result = result;
}

/* A bit for each register in it. */
static inline uint32_t sum_registers(const struct register_sum *sum)
{
    return (sum->terms[0].factor ? register_bit(sum->terms[0].number) : 0) |
           (sum->terms[1].factor ? register_bit(sum->terms[1].number) : 0);
}

static inline uint64_t sum_evaluate(const struct register_sum *sum,
                                    const struct registers *registers)
{
    uint64_t total = (uint64_t)sum->constant;
    for (size_t i = 0; i < ARRAY_COUNT(sum->terms); i++) {
        const struct register_term term = sum->terms[i];
        const uint64_t value = registers->values[term.number];
        total += (uint64_t)term.factor * (term.part == TERM_WHOLE        ? value
                                          : term.part == TERM_LOW_SIGNED ? (uint64_t)(int32_t)value
                                                                         : (uint32_t)value);
    }
    return total;
}
