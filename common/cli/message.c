#include "common/cli/message.h"

#include "common/base/text.h"
#include "common/cli/units.h"

#include <errno.h>
#include <stdio.h>

void message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = string_vformat(format, arguments);
    va_end(arguments);

    AUTO_BUFFER struct buffer line = {0};
    text_append_printable(&line, text);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, buffer_string(&line));
}

void message_out_of_memory(size_t wanted_bytes)
{
    fprintf(stderr,
            "%s: out of memory (wanted %s more). Free some, or raise the limit of ulimit -v or of "
            "the cgroup\n",
            program_invocation_short_name, format_size(wanted_bytes).text);
}
