/*
 * `make static` sends dlopen() here. libtraceevent and libdw use it for optional plug-ins, and in a
 * static program it would load a second C library, perhaps of another version.
 */
#include "common/base/macros.h"

void *__wrap_dlopen(const char *path, int flags);

void *__wrap_dlopen(UNUSED const char *path, UNUSED int flags)
{
    return NULL;
}
