#include "common/base/error.h"

#include "common/base/memory.h"

#include <string.h>

struct error *error_new(enum error_kind kind, const char *format, ...)
{
    struct error *error = NEW(struct error);
    error->kind = kind;
    error->message = FORMAT_ARGUMENTS(format);
    return error;
}

struct error *error_system(int system_code, const char *format, ...)
{
    char reason[128];
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    struct error *error =
        error_failed("%s: %s", text, strerror_r(system_code, reason, sizeof(reason)));
    error->system_code = system_code;
    return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *before = error->message;
    error->message = string_format("%s: %s", text, before);
    return error;
}

struct error *error_remedy(struct error *error, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *before = error->message;
    error->message = string_format("%s. %s", before, text);
    return error;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
