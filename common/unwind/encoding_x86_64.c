#include "common/unwind/encoding_x86_64.h"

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

#define REX_W 8
#define REX_R 4
#define REX_X 2
#define REX_B 1

/* Returns the first byte of the opcode. */
static uint8_t read_prefixes(struct cursor *cursor, struct x86_encoding *encoding)
{
    uint8_t byte = cursor_u8(cursor);
    for (; plain_forms[byte] == 'p'; byte = cursor_u8(cursor)) {
        encoding->narrow |= byte == 0x66;
        encoding->locks |= byte == 0xf0;
        encoding->has_idle_segment |= byte < 0x40;
        encoding->has_hidden_base |= byte == 0x64 || byte == 0x65 || byte == 0x67;
        if (byte == 0xf2 || byte == 0xf3)
            encoding->repeat = byte;
    }
    if ((byte & 0xf0) != 0x40)
        return byte;
    encoding->rex = byte;
    return cursor_u8(cursor);
}

/* VEX and EVEX pack the older prefixes, partly inverted, and name their opcode map. */
static void read_vector_opcode(struct cursor *cursor, uint8_t first, struct x86_encoding *encoding)
{
    const uint8_t second = cursor_u8(cursor);
    const uint8_t third = first == 0xc5 ? second & 0x7f : cursor_u8(cursor);
    const uint8_t fourth = first == 0x62 ? cursor_u8(cursor) : 0;
    encoding->is_vex = true;
    encoding->is_evex = first == 0x62;
    encoding->broadcasts = fourth & 0x10;
    encoding->vector_bytes = 16 << (encoding->is_evex ? fourth >> 5 & 3 : third >> 2 & 1);
    encoding->rex = ((uint8_t)~second >> 5 & (first == 0xc5 ? REX_R : 7)) | (third >> 4 & REX_W);
    encoding->extra_register = (uint8_t)~third >> 3 & 15;
    encoding->narrow = (third & 3) == 1;
    encoding->repeat = (third & 3) == 2 ? 0xf3 : (third & 3) == 3 ? 0xf2 : 0;
    encoding->map = first == 0xc5 ? 1 : second & (first == 0xc4 ? 31 : 15);
    encoding->opcode = cursor_u8(cursor);
}

static void read_opcode(struct cursor *cursor, uint8_t first, struct x86_encoding *encoding)
{
    if (first == 0xc4 || first == 0xc5 || first == 0x62) {
        read_vector_opcode(cursor, first, encoding);
        return;
    }
    encoding->map = first == 0x0f;
    encoding->opcode = encoding->map ? cursor_u8(cursor) : first;
    if (encoding->map && (encoding->opcode == 0x38 || encoding->opcode == 0x3a)) {
        encoding->map = encoding->opcode == 0x38 ? 2 : 3;
        encoding->opcode = cursor_u8(cursor);
    }
}

static char form_of(const struct x86_encoding *encoding)
{
    if (encoding->map > 1)
        return encoding->map == 2 ? 'm' : encoding->map == 3 ? 'M' : 'x';
    const char form = (encoding->map ? escaped_forms : plain_forms)[encoding->opcode];
    const bool may_be_vector = encoding->map && (form == 'm' || form == 'M' || form == '.');
    return form == 'p' || (encoding->is_vex && !may_be_vector) ? 'x' : form;
}

static int64_t read_signed(struct cursor *cursor, size_t size)
{
    switch (size) {
    case 1:
        return (int8_t)cursor_u8(cursor);
    case 2:
        return (int16_t)cursor_u16(cursor);
    case 4:
        return (int32_t)cursor_u32(cursor);
    default:
        return size ? (int64_t)cursor_u64(cursor) : 0;
    }
}

static void read_modrm(struct cursor *cursor, struct x86_encoding *encoding)
{
    const uint8_t modrm = cursor_u8(cursor), mode = modrm >> 6, rex = encoding->rex;
    const bool has_sib = mode != 3 && (modrm & 7) == 4;
    const uint8_t sib = has_sib ? cursor_u8(cursor) : 0;
    const uint8_t base = (has_sib ? sib : modrm) & 7;
    const uint8_t index = (sib >> 3 & 7) | (rex & REX_X ? 8 : 0);
    const bool has_no_base = mode == 0 && base == 5;
    encoding->extension = modrm >> 3 & 7;
    encoding->reg = encoding->extension | (rex & REX_R ? 8 : 0);
    encoding->has_memory = mode != 3;
    encoding->base = has_no_base ? X86_NO_REGISTER : base | (rex & REX_B ? 8 : 0);
    encoding->index = has_sib && index != 4 ? index : X86_NO_REGISTER;
    encoding->scale = 1 << (sib >> 6);
    encoding->is_relative = has_no_base && !has_sib;
    encoding->has_short_displacement = mode == 1;
    encoding->displacement = read_signed(cursor, mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

static size_t constant_size(const struct x86_encoding *encoding)
{
    const size_t full_size = encoding->narrow && !encoding->wide ? 2 : 4;
    switch (encoding->form) {
    case 'g':
        return encoding->extension <= 1;
    case 'G':
        return encoding->extension <= 1 ? full_size : 0;
    case 'v':
        return encoding->wide ? 8 : full_size;
    case 'z':
    case 'Z':
        return full_size;
    case '1':
    case 'M':
    case 'b':
    case 'j':
        return 1;
    case 'B':
    case 'J':
    case 'c':
        return 4;
    default:
        return 0;
    }
}

bool x86_encoding_read(struct bytes code, struct x86_encoding *encoding)
{
    code.size = MIN(code.size, X86_LIMIT_BYTES);
    struct cursor cursor = cursor_over(code);
    *encoding = (struct x86_encoding){.vector_bytes = 16};
    read_opcode(&cursor, read_prefixes(&cursor, encoding), encoding);
    encoding->wide = encoding->rex & REX_W;
    const char form = encoding->form = form_of(encoding);
    if (form == 'm' || form == 'M' || form == 'Z' || form == 'g' || form == 'G' || form == 'f')
        read_modrm(&cursor, encoding);
    else
        encoding->base = (encoding->opcode & 7) | (encoding->rex & REX_B ? 8 : 0);
    encoding->constant = read_signed(&cursor, constant_size(encoding));
    encoding->size = (uint8_t)(code.size - cursor.left);
    return !cursor.failed && form != 'x';
}
