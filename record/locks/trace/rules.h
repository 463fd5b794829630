/* What a function's name, and a futex call made under it, say about a wait. All of it is pure. */
#pragma once

#include "common/ledger/ledger.h"
#include "record/locks/trace/futex_call.h"

/* Where a lock's futex word lies in it. */
enum lock_layout {
    LAYOUT_WORD_FIRST,
    LAYOUT_GLIBC, /* as its kind has it in glibc */
    LAYOUT_SECOND_WORD,
};

struct call_meaning {
    bool known;
    enum wait_reason reason;
    enum lock_kind kind;
    enum lock_layout layout;
    bool spins_on_argument; /* while it spins, a register still holds the lock's address */
    const char *function;   /* its public name, a constant; or NULL */
};

/* `patterns` are shell wildcards, separated by spaces, and `flags` those of fnmatch(). */
bool name_matches_any(const char *patterns, const char *name, int flags);

/* For a function of the C library or an OpenMP runtime, under any of its names. */
struct call_meaning meaning_of_library_call(const char *name);
/* For a function of the program, or of a language whose library is linked into it. */
struct call_meaning meaning_of_program_call(const char *demangled);
/* Under any of its names, and with the parts that it has split off. */
bool is_standard_function(const char *name);
/* Whether the file is one of the libraries that stand between a program and the kernel. */
bool is_runtime_library(const char *path);
bool is_c_library(const char *path);
bool is_io_library(const char *path);

/*
 * Corrects the meaning by the call itself, and finds the start of the lock. `in_c_library` says
 * that the C library made the call for a purpose of its own, and not as syscall().
 */
struct lock_ref lock_of_futex_call(struct call_meaning *meaning, struct futex_call call,
                                   uint32_t pid, bool in_c_library);
/* The same, under a function of musl. A condition is known only by a word on its waiter's stack. */
struct lock_ref lock_of_musl_call(struct call_meaning *meaning, struct futex_call call,
                                  uint32_t pid);
