#include "common/operands/effect.h"

#include "common/unwind/encoding_x86_64.h"

/*
 * What each opcode does. "The operand" is the register or memory that ModRM names.
 *   .  nothing that matters        L  loads it into a register   V  loads it into a vector
 *   ?  may change any register     C  only reads it              W  stores a vector to it
 *   a  changes rax, or rdx too     S  stores to it               g  the opcode's extension decides
 *   o  the opcode's register       U  updates it                 f  x87
 *   x  that and rax                X  exchanges it               s  a string instruction
 *   p, q  push, pop                K  compares and exchanges     c  a call
 *   A  lea                         G  gathers or scatters
 */
/* clang-format off */
static const char plain_roles[] =
    "UULLaa??UULLaa??" "UULLaa??UULLaa??" "UULLaa??UULLaa??" "UULLaa??CCCC..??"
    "????????????????" "ppppppppqqqqqqqq" "???L????pLpL????" "................"
    "gg?gCCXXSSLLSAC?" "xxxxxxxxaa?.???a" "????ssss..ssssss" "oooooooooooooooo"
    "UU????SS????????" "UUUU????ffffffff" "????????c.?.????" "?????.gg......gg";
static const char escaped_roles[] =
    "?????????????.??" "VWVWVVVW........" "????????VWVWLLVV" "????????????????"
    "LLLLLLLLLLLLLLLL" "LVVVVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV" "VVVVVVV.????VVSW"
    "................" "SSSSSSSSSSSSSSSS" "???CUU?????UUU?L" "KK?U??LLL?gULLLL"
    "XXVSVLVKoooooooo" "VVVVVVWLVVVVVVVV" "VVVVVVVWVVVVVVVV" "VVVVVVV.VVVVVVV?";
static const char roles_after_38[] =
    "VVVVVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV" "VVVVVVVVVVVVVVWW" "VVVVVVVVVVVVVVVV"
    "VVVVVVVVV?V?VVVV" "VVVVVVVVVVVVVVVV" "VVVWVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV"
    "???VVVVVVVWWVVWV" "GGGGVVVVVVVVVVVV" "GGGGVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV"
    "VVVVVVGGVVVVVVVV" "VVVVVVVVVVVVVVVV" "????????????????" "LLLL?LLL????????";
static const char roles_after_3a[] =
    "VVVVVVVVVVVVVVVV" "VVVVSSSSVWVWVWVV" "VVVVVVVVVVVVVVVV" "VVVVVVVVVWVWVVVV"
    "VVVVVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV" "????VVVVVVVVVVVV" "VVVVVVVVVVVVVVVV"
    "VVVVVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV"
    "VVVVVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV" "VVVVVVVVVVVVVVVV" "L???????????????";
/* The bytes that d8 to df take, by extension: B is 2 and so on. Capitals load, and others store. */
static const char x87_sizes[] =
    "DDDDDDDD" "D?dd?B?b" "DDDDDDDD" "Dddd?J?j" "HHHHHHHH" "Hhhh???b" "BBBBBBBB" "BbbbJHjh";

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };
static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
/* clang-format on */
_Static_assert(sizeof(plain_roles) == 257 && sizeof(escaped_roles) == 257 &&
                   sizeof(roles_after_38) == 257 && sizeof(roles_after_3a) == 257,
               "one for each opcode");

#define UPDATES (ACCESS_LOADS | ACCESS_STORES)

static struct register_term term(uint8_t number, int64_t factor)
{
    return number == X86_NO_REGISTER ? (struct register_term){0}
                                     : (struct register_term){factor, dwarf_numbers[number]};
}

static uint32_t bit(uint8_t number)
{
    return register_bit(dwarf_numbers[number]);
}

static bool is_among(uint8_t opcode, const char *opcodes)
{
    return opcode && strchr(opcodes, opcode);
}

static char role_of(const struct x86_encoding *x)
{
    static const char *const maps[] = {plain_roles, escaped_roles, roles_after_38, roles_after_3a};
    const uint8_t opcode = x->opcode, extension = x->extension;
    const char role = maps[x->map][opcode];
    if (x->map == 1 && opcode == 0x7e && x->repeat)
        return 'V';
    if (x->map == 1 && x->is_vex && (opcode & 0xf0) == 0x90) /* of mask registers */
        return opcode == 0x91 ? 'W' : opcode == 0x93 ? 'L' : 'V';
    if (x->map == 2 && opcode == 0xf1 && x->repeat != 0xf2) /* movbe */
        return 'S';
    if (x->map == 2 && x->is_evex && x->repeat == 0xf3 && opcode < 0x36 && (opcode & 15) < 6)
        return 'W'; /* narrowing moves */
    if (role != 'g')
        return role;
    if (x->map)
        return extension == 4 ? 'C' : 'U';
    return (opcode < 0xf6 ? "UUUUUUUC" : opcode < 0xfe ? "CCUUaaaa" : "UUccC?p?")[extension];
}

static bool is_of_bytes(const struct x86_encoding *x)
{
    if (x->map)
        return x->map == 1 && !x->is_vex &&
               ((x->opcode & 0xf0) == 0x90 || x->opcode == 0xb0 || x->opcode == 0xc0);
    return (x->opcode & 0xf8) == 0xb0 ||
           (!(x->opcode & 1) &&
            (x->opcode < 0x40 ||
             is_among(x->opcode,
                      "\x80\x84\x86\x88\x8a\xa4\xa6\xaa\xac\xae\xc0\xc6\xd0\xd2\xf6\xfe")));
}

/* Without REX, the byte registers 4 to 7 are the second bytes of the first four. */
static uint32_t operand_bit(const struct x86_encoding *x, uint8_t number)
{
    return bit(is_of_bytes(x) && !x->rex ? number & 3 : number);
}

static uint32_t integer_bytes(const struct x86_encoding *x)
{
    if (is_of_bytes(x) || (x->map == 1 && is_among(x->opcode, "\xb6\xbe")))
        return 1;
    if (x->map == 1 && is_among(x->opcode, "\xb7\xbf"))
        return 2;
    if (x->map == 1 && x->opcode == 0xc7)
        return x->wide ? 16 : 8;
    if (x->map == 1 && is_among(x->opcode, "\x2c\x2d"))
        return x->repeat == 0xf3 ? 4 : 8;
    if (x->map == 3 && is_among(x->opcode, "\x14\x15"))
        return x->opcode - 0x13U;
    if (!x->map && x->opcode == 0x63)
        return 4;
    if (!x->map && x->opcode == 0xff && x->extension > 1)
        return 8;
    const bool is_narrow = x->narrow && x->map < 2 && !(x->map && x->opcode == 0x7e);
    return x->wide ? 8 : is_narrow ? 2 : 4;
}

/* 0 for those that widen, narrow or take a part, which are not told apart. */
static uint32_t vector_bytes(const struct x86_encoding *x)
{
    const uint8_t opcode = x->opcode;
    const uint32_t element_bytes = x->wide ? 8 : 4;
    if (x->broadcasts)
        return element_bytes;
    if (x->map == 3)
        return is_among(opcode, "\x0f\x1e\x1f\x25\x3e\x3f") ? x->vector_bytes : 0;
    if (x->map == 2 && opcode >= 0x96 && opcode < 0xc0)
        return opcode & 1 && (opcode & 15) >= 9 ? element_bytes : x->vector_bytes;
    if (x->map == 2 && is_among(opcode, "\x18\x19\x58\x59"))
        return opcode & 1 ? 8 : 4;
    if (x->map == 2)
        return opcode < 0x10 || is_among(opcode, "\x26\x27\x29\x2a") ||
                       (opcode >= 0x36 && opcode <= 0x40)
                   ? x->vector_bytes
                   : 0;
    if (is_among(opcode, "\x12\x13\x16\x17\x7e\xd6"))
        return x->repeat && opcode < 0x7e ? 0 : 8;
    if (is_among(opcode, "\x2a\x6e"))
        return element_bytes;
    if (is_among(opcode, "\x2e\x2f"))
        return x->narrow ? 8 : 4;
    if (x->repeat && opcode != 0x5b && (opcode < 0x60 || opcode == 0xc2))
        return x->repeat == 0xf3 ? 4 : 8;
    return is_among(opcode, "\x5a\x78\x79\x7a\x7b\x90\x91\xc4\xd1\xd2\xd3\xe1\xe2\xe6\xf1\xf2\xf3")
               ? 0
               : x->vector_bytes;
}

static struct register_sum address_of(const struct x86_encoding *x)
{
    return (struct register_sum){x->displacement + (x->is_relative ? x->size : 0),
                                 {term(x->base, 1), term(x->index, x->scale)}};
}

/* EVEX counts a short displacement in operands. One of unknown size is taken to be a byte. */
static void use_operand(struct effect *effect, const struct x86_encoding *x, uint32_t access,
                        uint32_t size)
{
    if (!x->has_memory)
        return;
    effect->access = access | (x->locks ? ACCESS_IS_ATOMIC : 0);
    effect->access_bytes = MAX(size, 1);
    effect->address = address_of(x);
    effect->is_relative = x->is_relative;
    effect->is_opaque = x->has_hidden_base;
    if (x->is_evex && x->has_short_displacement) {
        effect->address.constant *= size;
        effect->is_opaque |= !size && x->displacement;
    }
    if (x->map == 1 && is_among(x->opcode, "\xa3\xab\xb3\xbb")) /* the bit may lie far away */
        effect->is_opaque = true;
}

static void write_operand(struct effect *effect, const struct x86_encoding *x, uint32_t access)
{
    use_operand(effect, x, access, integer_bytes(x));
    if (!x->has_memory)
        effect->written |= operand_bit(x, x->base);
}

static void use_stack(struct effect *effect, int64_t step)
{
    const struct register_sum moved = {step, {term(RSP, 1)}};
    if (!(effect->written & bit(RSP)))
        effect_assign(effect, dwarf_numbers[RSP], moved);
    if (effect->access)
        return;
    effect->access = step < 0 ? ACCESS_STORES : ACCESS_LOADS;
    effect->access_bytes = WORD_BYTES;
    effect->address = (struct register_sum){MIN(step, 0), {term(RSP, 1)}};
}

/* A copy has two addresses. Its source stands for it. */
static void use_string(struct effect *effect, const struct x86_encoding *x)
{
    const uint8_t pointer = x->opcode < 0xaa || (x->opcode | 1) == 0xad ? RSI : RDI;
    effect->written = bit(RAX) | bit(RCX) | bit(RSI) | bit(RDI);
    effect->access = (x->opcode | 1) == 0xab ? ACCESS_STORES : ACCESS_LOADS;
    effect->access_bytes = integer_bytes(x);
    effect->address = (struct register_sum){.terms = {term(pointer, 1)}};
    effect->is_opaque = x->has_hidden_base;
    effect->repeats = x->repeat;
}

static void use_x87(struct effect *effect, const struct x86_encoding *x)
{
    const char code = x87_sizes[(x->opcode & 7) * 8 + x->extension];
    if (code != '?')
        use_operand(effect, x, code < 'a' ? ACCESS_LOADS : ACCESS_STORES, code & 15);
    effect->written = x->opcode == 0xdf && !x->has_memory ? bit(RAX) : 0;
}

static void apply_role(struct effect *effect, const struct x86_encoding *x, char role)
{
    switch (role) {
    case 'L':
        effect->written = operand_bit(x, x->reg);
        if (x->map == 2 && is_among(x->opcode, "\xf3\xf6"))
            effect->written |= bit(x->extra_register);
        /* fall through */
    case 'C':
        return use_operand(effect, x, ACCESS_LOADS, integer_bytes(x));
    case 'a':
        effect->written = bit(RAX) | (x->opcode == 0x99 || x->opcode == 0xf7 ? bit(RDX) : 0);
        return use_operand(effect, x, ACCESS_LOADS, integer_bytes(x));
    case 'S':
        return write_operand(effect, x, ACCESS_STORES);
    case 'U':
        return write_operand(effect, x, UPDATES);
    case 'X':
        effect->written = operand_bit(x, x->reg);
        return write_operand(effect, x, UPDATES | (x->map ? 0 : ACCESS_IS_ATOMIC));
    case 'K':
        effect->written = bit(RAX) | (x->opcode == 0xc7 ? bit(RDX) : 0);
        return write_operand(effect, x, UPDATES);
    case 'V':
    case 'W':
        return use_operand(effect, x, role == 'V' ? ACCESS_LOADS : ACCESS_STORES, vector_bytes(x));
    case 'G':
        use_operand(effect, x, (x->opcode & 0xf0) == 0xa0 ? ACCESS_STORES : ACCESS_LOADS, 0);
        effect->is_opaque = true;
        return;
    case 'p':
        use_operand(effect, x, ACCESS_LOADS, WORD_BYTES);
        return use_stack(effect, -WORD_BYTES);
    case 'q':
        effect->written = bit(x->base);
        return use_stack(effect, WORD_BYTES);
    case 's':
        return use_string(effect, x);
    case 'f':
        return use_x87(effect, x);
    case 'A':
        effect->written = bit(x->reg);
        return;
    case 'o':
        effect->written = operand_bit(x, x->base);
        return;
    case 'x':
        effect->written = x->base == RAX ? 0 : bit(x->base) | bit(RAX);
        return;
    case 'c':
        effect->written = ~(arch_x86_64.preserved | bit(RSP));
        return;
    default:
        effect->written = role == '.' ? 0 : ALL_REGISTERS;
    }
}

static void assign(struct effect *effect, uint8_t target, int64_t constant,
                   struct register_term first, struct register_term second)
{
    effect_assign(effect, dwarf_numbers[target], (struct register_sum){constant, {first, second}});
}

/* The arithmetic with which loops step. That 32 bits wrap round is of no account to a stride. */
static void find_result(struct effect *effect, const struct x86_encoding *x)
{
    const struct register_term none = {0}, operand = term(x->base, 1), reg = term(x->reg, 1);
    const uint8_t opcode = x->opcode, extension = x->extension;
    if (opcode == 0x8d && x->has_memory && !x->is_relative)
        effect_assign(effect, dwarf_numbers[x->reg], address_of(x));
    if (x->has_memory)
        return;
    if (opcode == 0x01 || opcode == 0x29)
        assign(effect, x->base, 0, operand, term(x->reg, opcode == 0x01 ? 1 : -1));
    else if (opcode == 0x03 || opcode == 0x2b)
        assign(effect, x->reg, 0, reg, term(x->base, opcode == 0x03 ? 1 : -1));
    else if (opcode == 0x05 || opcode == 0x2d || opcode == 0x98)
        assign(effect, RAX, opcode == 0x05 ? x->constant : -x->constant, term(RAX, 1), none);
    else if ((opcode == 0x81 || opcode == 0x83) && (extension == 0 || extension == 5))
        assign(effect, x->base, extension ? -x->constant : x->constant, operand, none);
    else if (opcode == 0xff && extension <= 1)
        assign(effect, x->base, extension ? -1 : 1, operand, none);
    else if (opcode == 0x89)
        assign(effect, x->base, 0, reg, none);
    else if (opcode == 0x8b || opcode == 0x63)
        assign(effect, x->reg, 0, operand, none);
    else if (opcode == 0x69 || opcode == 0x6b)
        assign(effect, x->reg, 0, term(x->base, x->constant), none);
    else if ((opcode == 0xc1 || opcode == 0xd1) && extension == 4)
        assign(effect, x->base, 0,
               term(x->base, (int64_t)(UINT64_C(1) << (opcode == 0xd1 ? 1 : x->constant & 63))),
               none);
}

struct effect effect_decode_x86_64(struct bytes code)
{
    struct x86_encoding x;
    if (!x86_encoding_read(code, &x))
        return (struct effect){.written = ALL_REGISTERS};
    struct effect effect = {x.size};
    apply_role(&effect, &x, role_of(&x));
    if (!x.map && (!x.narrow || x.wide))
        find_result(&effect, &x);
    return effect;
}
