#include "record/runtime/preload/environment.h"

#include "record/runtime/preload/system.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Looks for a variable in a stream of "NAME=VALUE\0", or the same with other marks. */
struct variable_search {
    char separator, terminator;
    const char *name;
    size_t name_length;
    char *value;
    size_t size;
    size_t position; /* in the present entry */
    bool differs;
};

/* True once the value is complete. */
static bool take_byte(struct variable_search *search, char byte)
{
    const size_t at = search->position++, length = search->name_length;
    if (at <= length)
        search->differs |= byte != (at < length ? search->name[at] : search->separator);
    else if (at - length > search->size)
        search->differs = true;
    else if (!search->differs)
        search->value[at - length - 1] = byte == search->terminator ? '\0' : byte;
    if (byte != search->terminator)
        return false;
    const bool found = !search->differs;
    search->position = 0;
    search->differs = false;
    return found;
}

static bool take_bytes(struct variable_search *search, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (take_byte(search, bytes[i]))
            return true;
    return false;
}

static bool search_file(const char *path, struct variable_search *search)
{
    const long fd = SYSTEM_CALL(openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char bytes[128] = {0};
    bool found = false;
    for (long count; !found && (count = SYSTEM_CALL(read, fd, (long)bytes, sizeof(bytes))) > 0;)
        found = take_bytes(search, bytes, (size_t)count);
    SYSTEM_CALL(close, fd);
    return found;
}

bool environment_read(const char *name, char *value, size_t size)
{
    struct variable_search search = {'=', '\0', name, strlen(name), value, size};
    if (!environ) /* a program's preinit functions run before the C library's constructor */
        return search_file("/proc/self/environ", &search);
    for (char **entry = environ; *entry; entry++)
        if (take_bytes(&search, *entry, strlen(*entry) + 1))
            return true;
    return false;
}

bool status_read(const char *path, const char *name, char *value, size_t size)
{
    return search_file(path, &(struct variable_search){':', '\n', name, strlen(name), value, size});
}
