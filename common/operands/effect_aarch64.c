#include "common/operands/effect.h"

#include "common/base/cursor.h"

#define SP 31 /* as a base and in a few sums; elsewhere it reads as zero, and keeps nothing */
#define UPDATES (ACCESS_LOADS | ACCESS_STORES)
#define SMALLEST_VECTOR_BYTES 16

static uint32_t field(uint32_t word, uint32_t shift, uint32_t bits)
{
    return word >> shift & ((UINT32_C(1) << bits) - 1);
}

static int64_t signed_field(uint32_t word, uint32_t shift, uint32_t bits)
{
    const int64_t sign = INT64_C(1) << (bits - 1);
    return ((int64_t)field(word, shift, bits) ^ sign) - sign;
}

static uint8_t register_at(uint32_t word, uint32_t shift)
{
    return (uint8_t)field(word, shift, 5);
}

static struct register_term base_of(uint32_t word)
{
    return (struct register_term){1, register_at(word, 5)};
}

static struct register_term term_at(uint32_t word, uint32_t shift, int64_t factor)
{
    const uint8_t number = register_at(word, shift);
    return (struct register_term){number == SP ? 0 : factor, number};
}

/* `option` is that of an extended register, of a word or more. */
static struct register_term extended_index(uint32_t word, int64_t factor)
{
    struct register_term index = term_at(word, 16, factor);
    const uint32_t option = field(word, 13, 3);
    index.part = option & 1 ? TERM_WHOLE : option & 4 ? TERM_LOW_SIGNED : TERM_LOW_UNSIGNED;
    return index;
}

static void write_register(struct effect *effect, uint32_t word, uint32_t shift)
{
    if (register_at(word, shift) != SP)
        effect->written |= register_bit(register_at(word, shift));
}

static void touch(struct effect *effect, uint32_t word, uint32_t access, uint32_t size)
{
    effect->access = access;
    effect->access_bytes = size;
    effect->address.terms[0] = base_of(word);
}

/* In a pair and alone, mode 1 steps the base afterwards, and mode 3 before. */
static void offset_by(struct effect *effect, uint32_t word, uint32_t mode, int64_t offset)
{
    effect->address.constant = mode == 1 ? 0 : offset;
    if (mode & 1)
        effect_assign(effect, register_at(word, 5), (struct register_sum){offset, {base_of(word)}});
}

static void decode_exclusive(struct effect *effect, uint32_t word)
{
    const bool is_ordered = field(word, 23, 1), loads = field(word, 22, 1);
    const bool is_paired = field(word, 21, 1);
    const uint32_t size = is_paired && !is_ordered ? 8U << field(word, 30, 1) : 1U << (word >> 30);
    if (is_paired && (is_ordered || !(word >> 31))) { /* cas, casp */
        touch(effect, word, UPDATES | ACCESS_IS_ATOMIC, size);
        write_register(effect, word, 16);
        if (!is_ordered)
            write_register(effect, word | 1 << 16, 16);
        return;
    }
    /* A load-exclusive is half of an update. */
    const uint32_t plain = loads ? ACCESS_LOADS : ACCESS_STORES;
    touch(effect, word, is_ordered ? plain : UPDATES | ACCESS_IS_ATOMIC, size);
    write_register(effect, word, loads ? 0 : 16);
    write_register(effect, word, 10);
}

static void decode_literal(struct effect *effect, uint32_t word)
{
    const uint32_t kind = word >> 30;
    const bool is_vector = field(word, 26, 1);
    if (kind == 3) /* a prefetch */
        return;
    effect->access = ACCESS_LOADS;
    effect->access_bytes = 4U << (is_vector ? kind : kind & 1);
    effect->address.constant = signed_field(word, 5, 19) * 4;
    effect->is_relative = true;
    if (!is_vector)
        write_register(effect, word, 0);
}

static void decode_pair(struct effect *effect, uint32_t word)
{
    const bool is_vector = field(word, 26, 1), loads = field(word, 22, 1);
    const uint32_t size = 4U << (is_vector ? word >> 30 : word >> 31);
    touch(effect, word, loads ? ACCESS_LOADS : ACCESS_STORES, 2 * size);
    offset_by(effect, word, field(word, 23, 2), signed_field(word, 15, 7) * size);
    effect->is_opaque = !is_vector && !loads && word >> 30 == 1; /* it stores a tag */
    if (loads && !is_vector) {
        write_register(effect, word, 0);
        write_register(effect, word, 10);
    }
}

static void decode_atomic(struct effect *effect, uint32_t word)
{
    const bool only_loads = field(word, 12, 4) == 12; /* ldapr */
    touch(effect, word, only_loads ? ACCESS_LOADS : UPDATES | ACCESS_IS_ATOMIC, 1U << (word >> 30));
    write_register(effect, word, 0);
}

/* Sets all but the offset. 0 for a prefetch; else the size. */
static uint32_t begin_single(struct effect *effect, uint32_t word)
{
    const bool is_vector = field(word, 26, 1);
    const uint32_t kind = field(word, 22, 2);
    const uint32_t size = is_vector && kind & 2 ? 16 : 1U << (word >> 30);
    const bool loads = is_vector ? kind & 1 : kind;
    if (!is_vector && size == 8 && kind == 2)
        return 0;
    touch(effect, word, loads ? ACCESS_LOADS : ACCESS_STORES, size);
    if (loads && !is_vector)
        write_register(effect, word, 0);
    return size;
}

static void decode_scaled(struct effect *effect, uint32_t word)
{
    const uint32_t size = begin_single(effect, word);
    effect->address.constant = (int64_t)field(word, 10, 12) * size;
}

static void decode_unscaled(struct effect *effect, uint32_t word)
{
    if (begin_single(effect, word))
        offset_by(effect, word, field(word, 10, 2), signed_field(word, 12, 9));
}

static void decode_indexed(struct effect *effect, uint32_t word)
{
    const uint32_t size = begin_single(effect, word);
    effect->address.terms[1] = extended_index(word, field(word, 12, 1) ? size : 1);
}

static uint32_t structure_bytes(uint32_t word)
{
    static const uint8_t register_counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    if (!field(word, 24, 1))
        return register_counts[field(word, 12, 4)] * (8U << field(word, 30, 1));
    const uint32_t count = (field(word, 13, 1) << 1 | field(word, 21, 1)) + 1;
    const uint32_t scale = field(word, 14, 2);
    return count << (scale == 3 ? field(word, 10, 2) : scale == 2 ? 2 + field(word, 10, 1) : scale);
}

static void decode_structure(struct effect *effect, uint32_t word)
{
    const uint32_t size = structure_bytes(word);
    touch(effect, word, field(word, 22, 1) ? ACCESS_LOADS : ACCESS_STORES, MAX(size, 1));
    if (field(word, 23, 1))
        effect_assign(effect, register_at(word, 5),
                      (struct register_sum){register_at(word, 16) == SP ? size : 0,
                                            {base_of(word), term_at(word, 16, 1)}});
}

/* A vector's length is not known here, so only its start is claimed, and no offset in vectors. */
static void decode_scalable(struct effect *effect, uint32_t word)
{
    const bool stores = field(word, 29, 2) == 3, is_contiguous = field(word, 29, 2) & 1;
    const uint32_t form = field(word, 13, 3), type = field(word, 21, 4);
    const bool extends_sign = !stores && type >> 2 > (type & 3);
    touch(effect, word, stores ? ACCESS_STORES : ACCESS_LOADS, SMALLEST_VECTOR_BYTES);
    if (is_contiguous && form == 2 && (!stores || field(word, 22, 3) != 6))
        effect->address.terms[1] =
            term_at(word, 16, INT64_C(1) << (extends_sign ? 3 - (type >> 2) : type >> 2));
    else
        effect->is_opaque = !is_contiguous || form != (stores ? 7 : 5) || field(word, 16, 5);
}

static void decode_add_constant(struct effect *effect, uint32_t word)
{
    const int64_t constant = (int64_t)field(word, 10, 12) << (field(word, 22, 1) * 12);
    if (register_at(word, 0) != SP || !field(word, 29, 1))
        effect_assign(
            effect, register_at(word, 0),
            (struct register_sum){field(word, 30, 1) ? -constant : constant, {base_of(word)}});
}

static void assign(struct effect *effect, uint32_t word, struct register_term first,
                   struct register_term second)
{
    if (register_at(word, 0) != SP)
        effect_assign(effect, register_at(word, 0), (struct register_sum){0, {first, second}});
}

static int64_t signed_power(uint32_t word, uint32_t exponent)
{
    return (int64_t)((field(word, 30, 1) ? UINT64_MAX : 1) << exponent);
}

static void decode_add_shifted(struct effect *effect, uint32_t word)
{
    assign(effect, word, term_at(word, 5, 1),
           term_at(word, 16, signed_power(word, field(word, 10, 6))));
}

static void decode_add_extended(struct effect *effect, uint32_t word)
{
    if (register_at(word, 0) == SP && !field(word, 29, 1))
        effect->written = register_bit(SP);
    else if (field(word, 14, 1))
        assign(effect, word, base_of(word),
               extended_index(word, signed_power(word, field(word, 10, 3))));
    else
        write_register(effect, word, 0);
}

static void decode_move(struct effect *effect, uint32_t word)
{
    assign(effect, word, term_at(word, 16, 1), (struct register_term){0});
}

/* lsl, sxtw, sbfiz and ubfiz are a product, as long as they keep a whole word. */
static void decode_bit_field(struct effect *effect, uint32_t word)
{
    const uint32_t width = word >> 31 ? 64 : 32;
    const uint32_t rotation = field(word, 16, 6), last = field(word, 10, 6);
    const uint32_t shift = (width - rotation) % width;
    if ((!rotation || last < rotation) && (last >= 31 || last + shift == width - 1))
        assign(effect, word, term_at(word, 5, (int64_t)(UINT64_C(1) << shift)),
               (struct register_term){0});
    else
        write_register(effect, word, 0);
}

static void decode_write(struct effect *effect, uint32_t word)
{
    write_register(effect, word, 0);
}

static void decode_call(struct effect *effect, UNUSED uint32_t word)
{
    effect->written = ~(arch_aarch64.preserved | register_bit(SP));
}

static void decode_unknown(struct effect *effect, UNUSED uint32_t word)
{
    effect->written = ALL_REGISTERS;
}

/* The first that matches wins. */
static const struct effect_pattern {
    uint32_t mask, value;
    void (*decode)(struct effect *effect, uint32_t word); /* NULL if nothing matters */
} patterns[] = {
    {0x3b000000, 0x39000000, decode_scaled},
    {0x3b200000, 0x38000000, decode_unscaled},
    {0x3b200c00, 0x38200800, decode_indexed},
    {0x3f200c00, 0x38200000, decode_atomic},
    {0x3f200c00, 0x19000000, decode_unscaled}, /* ldapur, stlur */
    {0x3a000000, 0x28000000, decode_pair},
    {0x3f000000, 0x08000000, decode_exclusive},
    {0x3b000000, 0x18000000, decode_literal},
    {0xbe000000, 0x0c000000, decode_structure},
    {0x0a000000, 0x08000000, decode_unknown}, /* other loads and stores */
    {0x9e000000, 0x84000000, decode_scalable},
    {0x1f800000, 0x11000000, decode_add_constant},
    {0x1fe00000, 0x0b000000, decode_add_shifted},
    {0x1fe00000, 0x0b200000, decode_add_extended},
    {0x7fe0ffe0, 0x2a0003e0, decode_move},
    {0x3f800000, 0x13000000, decode_bit_field},
    {0x1fe00000, 0x1a400000, NULL},           /* ccmp */
    {0x7f80001f, 0x1200001f, decode_unknown}, /* and sp */
    {0x1c000000, 0x10000000, decode_write},   /* other arithmetic */
    {0x0e000000, 0x0a000000, decode_write},
    {0x5f26fc00, 0x1e220000, NULL},         /* scvtf, ucvtf */
    {0x5f20fc00, 0x1e200000, decode_write}, /* other conversions */
    {0x5f200000, 0x1e000000, decode_write},
    {0xbfe0ec00, 0x0e002c00, decode_write}, /* umov, smov */
    {0xff200000, 0x04200000, decode_write}, /* incb, addvl and the like */
    {0xff200000, 0x25200000, decode_write}, /* cntp, incp */
    {0xff2ee000, 0x0520a000, decode_write}, /* lasta, clasta */
    {0xfc000000, 0x94000000, decode_call},
    {0xfefff000, 0xd63f0000, decode_call},
    {0xffe0001f, 0xd4000001, decode_call},  /* svc */
    {0xffe00000, 0xd5200000, decode_write}, /* mrs */
    {0, 0, NULL},
};

struct effect effect_decode_aarch64(struct bytes code)
{
    struct cursor cursor = cursor_over(code);
    const uint32_t word = cursor_u32(&cursor);
    if (cursor.failed)
        return (struct effect){.written = ALL_REGISTERS};
    const struct effect_pattern *pattern = patterns;
    while ((word & pattern->mask) != pattern->value)
        pattern++;
    struct effect effect = {sizeof(word)};
    if (pattern->decode)
        pattern->decode(&effect, word);
    return effect;
}
