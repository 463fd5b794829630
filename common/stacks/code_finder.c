#include "common/stacks/code_finder.h"

#include "common/base/text.h"

bool mapping_is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
                                           "[anon",  "[heap",          "[stack"};
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        if (string_starts_with(path, prefixes[i]))
            return true;
    return !*path;
}
