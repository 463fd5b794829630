#include "report/advice/loop_shape.h"

#include <ctype.h>

#define LONGEST_POLL 8 /* instructions */
#define WORD_SIZE 24

static const char pause_words[] = "pause yield isb wfe";
static const char compare_words[] = "cmp* test* tst ccmp fcm* fccmp* comi* ucomi* vcomi* vucomi*";
static const char exchange_words[] = "cmpxchg* cas* stxr* stlxr*";
static const char access_words[] = "mov* ld* xchg* cmpxchg* lock swp* cas* stxr* stlxr* dmb uxt*";

/* A bit for each general register, the same whatever its width; 0 for other registers. */
static uint64_t register_bit(const char *name, bool is_aarch64)
{
    static const char legacy[][3] = {"ax", "bx", "cx", "dx", "si", "di", "bp", "sp"};
    if ((is_aarch64 ? *name == 'x' || *name == 'w' : *name == 'r') && isdigit((uint8_t)name[1]))
        return UINT64_C(1) << (strtoul(name + 1, NULL, 10) & 31);
    for (size_t i = 0; i < ARRAY_COUNT(legacy) && !is_aarch64; i++)
        if ((*name == 'r' || *name == 'e') && strncmp(name + 1, legacy[i], 2) == 0)
            return UINT64_C(1) << i;
    return 0;
}

static uint64_t registers_in(const char *text, size_t length, bool is_aarch64)
{
    uint64_t registers = 0;
    for (size_t i = 0; i < length; i++)
        if (i == 0 || !isalnum((uint8_t)text[i - 1]))
            registers |= register_bit(text + i, is_aarch64);
    return registers;
}

struct register_use {
    uint64_t addressing, written;
    bool accesses;
};

static void note_x86_64(struct register_use *use, const char *word, const char *operands)
{
    const char *address = strchr(operands, '(');
    if (address && !word_is_among(word, "lea*")) {
        use->accesses = true;
        use->addressing |= registers_in(address, strcspn(address, ")"), false);
    }
    const char *last = strrchr(operands, ',') ?: operands;
    if (!strchr(last, ')') && !word_is_among(word, compare_words))
        use->written |= registers_in(last, strlen(last), false);
}

static void note_aarch64(struct register_use *use, const char *word, const char *operands)
{
    const char *address = word_is_among(word, "ld* st* swp* cas*") ? strrchr(operands, '[') : NULL;
    if (address) {
        const size_t length = strcspn(address, "]");
        const uint64_t registers = registers_in(address, length, true);
        use->accesses = true;
        use->addressing |= registers;
        if (strpbrk(address + length, "!,")) /* it steps its base register */
            use->written |= registers;
    }
    if (!word_is_among(word, "st*") && !word_is_among(word, compare_words))
        use->written |= address ? registers_in(operands, (size_t)(address - operands), true)
                                : register_bit(operands, true);
}

struct loop_shape loop_shape_of(const instruction_vector *body, bool is_aarch64)
{
    struct loop_shape shape = {0};
    struct register_use use = {0};
    bool pauses = false, only_looks = true, masks = false, exchanges = false;
    VECTOR_EACH (instruction, body) {
        shape.calls |= instruction->flow == FLOW_CALL || !instruction->text;
        if (instruction->flow != FLOW_NEXT || !instruction->text ||
            instruction->traits & TRAIT_PADDING)
            continue;
        char word[WORD_SIZE];
        const char *operands = word_take(instruction->text, word, sizeof(word));
        if (word_is_among(word, "lock"))
            operands = word_take(operands, word, sizeof(word));
        (is_aarch64 ? note_aarch64 : note_x86_64)(&use, word, operands);
        const bool compares = word_is_among(word, compare_words);
        pauses |= word_is_among(word, pause_words);
        const bool is_mask = word_is_among(word, "and*");
        masks |= is_mask;
        exchanges |= word_is_among(word, exchange_words);
        only_looks &= compares || is_mask || word_is_among(word, access_words);
        if (instruction->traits & TRAIT_FLOAT && !compares)
            ++*(instruction->traits & TRAIT_VECTOR ? &shape.vector_arithmetic
                                                   : &shape.scalar_arithmetic);
    }
    only_looks &= !(masks && exchanges); /* that is an atomic AND */
    shape.walks_memory = use.addressing & use.written;
    shape.polls = !shape.calls && !shape.walks_memory && use.accesses &&
                  body->count <= (pauses ? 2 * LONGEST_POLL : LONGEST_POLL) &&
                  (pauses || only_looks);
    return shape;
}
