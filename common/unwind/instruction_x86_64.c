#include "common/unwind/instruction.h"

#include "common/base/cursor.h"

/*
 * What follows each opcode:
 *   .  nothing                 m  ModRM                     b, B  a branch of 8 or 32 bits
 *   1  an 8-bit constant       M  ModRM, 8-bit constant     j, J  a jump of 8 or 32 bits
 *   z  one of 16 or 32 bits    Z  ModRM, 16 or 32 bits      c     a call
 *   v  one of up to 64 bits    g, G  as M, Z for `test`     r, t  a return, a trap
 *   p  a prefix                f  the group of `jmp *`      x     unknown
 */
/* clang-format off */
static const char plain_forms[] =
    "mmmm1zxxmmmm1zxx" "mmmm1zxxmmmm1zxx" "mmmm1zpxmmmm1zpx" "mmmm1zpxmmmm1zpx"
    "xxxxxxxxxxxxxxxx" "................" "xxxmppppzZ1M...." "bbbbbbbbbbbbbbbb"
    "MZxMmmmmmmmmmmmx" "..........x....." "xxxx....1z......" "11111111vvvvvvvv"
    "MMxrxxMZx.xxt1xx" "mmmmxxx.mmmmmmmm" "bbbb1111cJxj...." "pxppt.gG......mf";
static const char escaped_forms[] =
    "mmmmx.xxxxxtxmxx" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "x.x.xxxxxxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "MMMMmmm.xxxxmmmm"
    "BBBBBBBBBBBBBBBB" "mmmmmmmmmmmmmmmm" "...mMmxx..xmMmmm" "mmmmmmmmmxMmmmmm"
    "mmMmMMMm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx";
/* clang-format on */
_Static_assert(sizeof(plain_forms) == 257 && sizeof(escaped_forms) == 257, "one for each opcode");

struct prefixes {
    bool narrow, wide, refuses_probe;
};

/* Returns the first byte of the opcode. */
static uint8_t read_prefixes(struct cursor *cursor, struct prefixes *prefixes)
{
    uint8_t byte = cursor_u8(cursor);
    for (; plain_forms[byte] == 'p'; byte = cursor_u8(cursor)) {
        prefixes->narrow |= byte == 0x66;
        prefixes->refuses_probe |= byte == 0xf0 || byte < 0x40; /* lock; es, cs, ss, ds */
    }
    if ((byte & 0xf0) != 0x40)
        return byte;
    prefixes->wide = byte & 8;
    return cursor_u8(cursor);
}

/* VEX and EVEX name their opcode map, and are followed by the rest of the prefix. */
static char read_vector_form(struct cursor *cursor, uint8_t first)
{
    const uint8_t second = cursor_u8(cursor);
    const uint8_t map = first == 0xc5 ? 1 : second & (first == 0xc4 ? 31 : 15);
    cursor_bytes(cursor, first == 0xc5 ? 0 : first == 0xc4 ? 1 : 2);
    const char form = escaped_forms[cursor_u8(cursor)];
    if (map == 1 && strchr("mM.", form))
        return form;
    return map == 2 ? 'm' : map == 3 ? 'M' : 'x';
}

static char read_form(struct cursor *cursor, uint8_t first)
{
    if (first == 0xc4 || first == 0xc5 || first == 0x62)
        return read_vector_form(cursor, first);
    if (first != 0x0f)
        return plain_forms[first];
    const uint8_t second = cursor_u8(cursor);
    if (second != 0x38 && second != 0x3a)
        return escaped_forms[second];
    cursor_bytes(cursor, 1);
    return second == 0x38 ? 'm' : 'M';
}

/* Returns the field that extends the opcode. */
static uint8_t read_modrm(struct cursor *cursor)
{
    const uint8_t modrm = cursor_u8(cursor), mode = modrm >> 6;
    if (mode != 3) {
        const uint8_t base = ((modrm & 7) == 4 ? cursor_u8(cursor) : modrm) & 7;
        cursor_bytes(cursor, mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
    }
    return modrm >> 3 & 7;
}

static size_t constant_size(char form, uint8_t extension, struct prefixes prefixes)
{
    if ((form == 'g' || form == 'G') && extension > 1)
        return 0;
    if (form == 'v' && prefixes.wide)
        return 8;
    if (strchr("zZGv", form))
        return prefixes.narrow && !prefixes.wide ? 2 : 4;
    return strchr("1Mgbj", form) ? 1 : strchr("BJc", form) ? 4 : 0;
}

static enum control_flow flow_of(char form, uint8_t extension, struct prefixes prefixes)
{
    /* Processors disagree on what a 16-bit branch is. */
    if (form == 'x' || form == 'p' || (form == 'f' && (extension == 4 || extension == 5)) ||
        (strchr("BJc", form) && prefixes.narrow && !prefixes.wide))
        return FLOW_UNKNOWN;
    if (strchr("bBjJ", form))
        return strchr("bB", form) ? FLOW_BRANCH : FLOW_JUMP;
    return form == 'r' ? FLOW_RETURN : form == 't' ? FLOW_TRAP : FLOW_NEXT;
}

struct instruction_flow instruction_decode_x86_64(struct bytes code)
{
    code.size = MIN(code.size, INSTRUCTION_LIMIT_BYTES);
    struct cursor cursor = cursor_over(code);
    struct prefixes prefixes = {0};
    const uint8_t first = read_prefixes(&cursor, &prefixes);
    const char form = read_form(&cursor, first);
    const uint8_t extension = strchr("mMZgGf", form) ? read_modrm(&cursor) : 0;
    const size_t constant_bytes = constant_size(form, extension, prefixes);
    const uint64_t constant = cursor_fixed(&cursor, constant_bytes);
    const bool begins_transaction = first == 0xc7 && extension == 7;
    if (cursor.failed || begins_transaction)
        return (struct instruction_flow){FLOW_UNKNOWN};
    const uint32_t size = (uint32_t)(code.size - cursor.left);
    const int64_t displacement = constant_bytes == 1 ? (int8_t)constant : (int32_t)constant;
    return (struct instruction_flow){flow_of(form, extension, prefixes), size, size + displacement,
                                     prefixes.refuses_probe};
}
