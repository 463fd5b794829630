/* One machine instruction, and what the architectures know about it. */
#pragma once

#include "common/base/vector.h"

/* Where control goes next. */
enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* to the target, or on */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_RETURN,
    FLOW_STOP, /* a trap, or a call that never returns */
};

/* An instruction that is neither vector nor atomic is scalar. */
enum trait {
    TRAIT_VECTOR = 1,    /* works on several elements at once */
    TRAIT_ATOMIC = 2,    /* an atomic read-modify-write, or half of one */
    TRAIT_EXCLUSIVE = 4, /* atomic: a load- or store-exclusive, which LSE would replace */
    TRAIT_FLOAT = 8,     /* computes with floating point; moves do not count */
    TRAIT_PADDING = 16,
};

struct instruction {
    uint64_t address;
    uint32_t size;
    const char *text; /* NULL where the code is missing and only the address is known */
    enum flow flow;
    uint32_t traits;
    bool has_target;
    uint64_t target; /* of a direct call or jump, or the slot that holds an indirect one's */
    const char *target_name; /* or NULL */
    bool target_is_own;      /* in another part of the same function */
};

typedef VECTOR(struct instruction) instruction_vector;

struct architecture {
    const char *name;    /* as in a recording */
    const char *machine; /* objdump's name for it */
    const char *package; /* Debian's, with an objdump for it */
    bool has_intel_syntax;
    const char *comment; /* starts a remark of objdump's that says nothing new; or NULL */
    /* Sets flow, traits and target from the text, in either syntax. */
    void (*classify)(struct instruction *instruction);
};

extern const struct architecture x86_64_architecture, aarch64_architecture;

/* NULL if there is none of that name. */
const struct architecture *architecture_find(const char *name);

/* For the architectures. `words` is like "ret retaa ldadd*", where a star stands for any ending. */
bool word_is_among(const char *word, const char *words);
/* Copies the next word of the text, cut to fit, and returns what follows it and its spaces. */
const char *word_take(const char *text, char *word, size_t capacity);
/* Takes the target from text that is nothing but an address. */
bool instruction_take_target(struct instruction *instruction, const char *text);
