#include "record/bpf/walked_path.h"

#include <string.h>

void walked_path_join(struct bytes names, struct buffer *path)
{
    const char *const text = (const char *)names.data;
    for (size_t end = names.size; end;) {
        const char *before = memrchr(text, '\0', end - 1);
        const size_t start = before ? (size_t)(before - text) + 1 : 0;
        buffer_printf(path, "/%.*s", (int)(end - 1 - start), text + start);
        end = start;
    }
}
