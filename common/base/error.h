/*
 * The one error type. A function that can fail returns NULL, or an error that its caller owns.
 * The message names the thing, the cause and the remedy, in one line without the program's name.
 */
#pragma once

#include "common/base/macros.h"

/* The values are the exit codes of kreport and kannotate. */
enum error_kind {
    ERROR_FAILED = 1,
    ERROR_USAGE = 2,
    ERROR_NO_DATA = 3,
    ERROR_THRESHOLD = 4,
};

struct error {
    enum error_kind kind;
    int system_code; /* an errno value, or 0 */
    char *message;
};

#define NEW_ERROR MUST_CHECK __attribute__((returns_nonnull))

NEW_ERROR struct error *error_new(enum error_kind kind, const char *format, ...) PRINTF_LIKE(2);
#define error_failed(...) error_new(ERROR_FAILED, __VA_ARGS__)
#define error_usage(...) error_new(ERROR_USAGE, __VA_ARGS__)
#define error_no_data(...) error_new(ERROR_NO_DATA, __VA_ARGS__)
/* "TEXT: what strerror says of system_code". */
NEW_ERROR struct error *error_system(int system_code, const char *format, ...) PRINTF_LIKE(2);
/* These two take the error and return it, with "TEXT: " before or ". TEXT" after its message. */
NEW_ERROR struct error *error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);
NEW_ERROR struct error *error_remedy(struct error *error, const char *format, ...) PRINTF_LIKE(2);

void error_destroy(struct error *error);
DEFINE_CLEANUP(struct error, error_destroy)
#define AUTO_ERROR CLEANUP(error_destroyp)

/* Returns the call's error, if there is one, from the calling function. */
#define TRY(call)                      \
    do {                               \
        struct error *error_ = (call); \
        if (error_)                    \
            return error_;             \
    } while (0)
