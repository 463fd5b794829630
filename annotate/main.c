/* kannotate: the source, assembly, basic blocks and call graph of a recording. */
#include "annotate/views.h"
#include "common/cli/message.h"
#include "common/view/driver.h"

#include <unistd.h>

/*
 * Two things act on the whole process: malloc() is wrapped, so that a library's failed allocation
 * ends here too (common/base/library_memory.c); and SIGBUS is handled once a large debug section is
 * mapped (common/base/lost_pages.h).
 */
void out_of_memory(size_t wanted_bytes)
{
    message_out_of_memory(wanted_bytes);
    _exit(ERROR_FAILED);
}

int main(UNUSED int argc, char **argv)
{
    static const struct view *const views[] = {&listing_view,  &source_view, &asm_view,
                                               &blocks_view,   &cfg_view,    &callgraph_view,
                                               &waitgraph_view};
    static const struct tool tool = {
        .name = "kannotate",
        .usage = "Usage: kannotate [source|asm|blocks|cfg] [FUNCTION] [OPTIONS]\n"
                 "       kannotate callgraph|waitgraph [OPTIONS]\n"
                 "\n"
                 "Shows where in a function the time went, and draws call graphs. FUNCTION is a\n"
                 "name, a part of one or a symbol, by default the hottest. NAME@FILE, NAME@MODULE\n"
                 "or NAME#N picks one of several. A graph is dot text, unless -o names a file\n"
                 "that ends in .svg, .png or .pdf.\n",
        .examples = "  kannotate                            the hottest function of krecord.data\n"
                    "  kannotate parse -i FILE              its source beside its assembly\n"
                    "  kannotate source parse --source src  if the source has moved\n"
                    "  kannotate cfg parse -o blocks.svg    its basic blocks\n"
                    "  kannotate callgraph -o graph.svg     who calls whom\n"
                    "  kannotate waitgraph -o waits.svg     who waits for whom\n",
        .views = views,
        .view_count = ARRAY_COUNT(views),
    };
    return driver_run(&tool, argv + 1);
}
