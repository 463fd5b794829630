#include "record/locks/preload/free_mutex.h"

#include <string.h>

bool free_mutex_kinds[SIMPLE_KIND_LIMIT];

/* Another preloaded library may be next, and must then see every call. */
static bool next_is_glibc(void)
{
    Dl_info next;
    if (!dladdr((void *)KNOWN_REAL(pthread_mutex_lock), &next) || !next.dli_fname)
        return false;
    const char *name = next.dli_fname;
    for (const char *at = name; *at; at++)
        name = *at == '/' ? at + 1 : name;
    return strcmp(name, "libc.so.6") == 0 || strcmp(name, "libpthread.so.0") == 0;
}

uint32_t free_mutex_owner(void)
{
    pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    KNOWN_REAL(pthread_mutex_lock)(&mutex);
    const uint32_t owner = (uint32_t)mutex.__data.__owner;
    KNOWN_REAL(pthread_mutex_unlock)(&mutex);
    return owner;
}

void free_mutex_check(void)
{
    if (!next_is_glibc())
        return;
    for (uint32_t kind = 0; kind < SIMPLE_KIND_LIMIT; kind++) {
        pthread_mutex_t theirs = {.__size = {0}}, ours = {.__size = {0}};
        theirs.__data.__kind = ours.__data.__kind = (int)kind;
        KNOWN_REAL(pthread_mutex_lock)(&theirs);
        free_mutex_take_unchecked(&ours, kind, free_mutex_owner());
        free_mutex_kinds[kind] = memcmp(theirs.__size, ours.__size, sizeof(ours.__size)) == 0;
        KNOWN_REAL(pthread_mutex_unlock)(&theirs);
    }
}
