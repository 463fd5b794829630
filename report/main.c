/* kreport: what a recording shows. */
#include "common/cli/message.h"
#include "common/view/driver.h"
#include "report/tui/terminal.h"
#include "report/views/views.h"

#include <unistd.h>

/*
 * Two things act on the whole process: malloc() is wrapped, so that a library's failed allocation
 * ends here too (common/base/library_memory.c); and SIGBUS is handled once a large debug section is
 * mapped (common/base/lost_pages.h).
 */
void out_of_memory(size_t wanted_bytes)
{
    terminal_abandon();
    message_out_of_memory(wanted_bytes);
    _exit(ERROR_FAILED);
}

int main(int argc, char **argv)
{
    const struct tool tool = {
        .name = "kreport",
        .usage = "Usage: kreport [VIEW] [-i FILE]... [OPTIONS]\n"
                 "Shows what krecord recorded, and needs none of the recorded binaries for that.\n"
                 "It also reads perf.data, pprof profiles and folded stacks.\n",
        .examples =
            "  kreport                          the summary of krecord.data, or of -i FILE\n"
            "  kreport advice                   what is wrong, and what to try\n"
            "  kreport hotspots --by line       where the time goes\n"
            "  kreport tree --callers malloc    who calls a function\n"
            "  kreport locks                    or waits, heap, leaks, io, drops\n"
            "  kreport tui                      browse all of that in the terminal\n"
            "  kreport top -p 812               the same, live\n"
            "  kreport html -o report.html      everything, in one file\n"
            "  kreport diff old.data new.data   what got slower\n"
            "  kreport VIEW --format json       for scripts; or csv, or tsv\n"
            "  kreport VIEW --help              only that view's options\n",
        .views = report_views,
        .view_count = report_view_count,
    };
    return driver_run(&tool, argv + (argc > 0));
}
