#include "common/graph/graphviz.h"

#include "common/base/file.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"

#include <errno.h>
#include <strings.h>

struct error *graphviz_format_of(const char *path, const char **format)
{
    static const char *const formats[] = {"dot", "svg", "png", "pdf"};
    const char *ending = path ? strrchr(path_basename(path), '.') : NULL;
    *format = formats[0];
    if (!ending || strcasecmp(ending, ".gv") == 0)
        return NULL;
    for (size_t i = 0; i < ARRAY_COUNT(formats); i++)
        if (strcasecmp(ending + 1, formats[i]) == 0) {
            *format = formats[i];
            return NULL;
        }
    return error_usage("cannot tell the format of %s. End its name in .svg, .png, .pdf or .dot",
                       path);
}

struct error *graphviz_render(struct bytes dot, const char *format, uint64_t timeout_ns,
                              struct buffer *picture)
{
    if (string_equal(format, "dot")) {
        buffer_append(picture, dot.data, dot.size);
        return NULL;
    }
    CLEANUP(subprocess_deinit)
    struct subprocess graphviz = {
        .arguments = (const char *[]){"dot", "-T", format, NULL},
        .input = dot,
        .timeout_ns = MAX(timeout_ns, 1),
    };
    struct error *error = subprocess_run(&graphviz);
    if (error && error->system_code == ENOENT)
        return error_remedy(error, "Install the package graphviz, or write dot text: -o FILE.dot");
    if (error && error->system_code == ETIMEDOUT)
        return error_remedy(error, "Draw less with --nodes N, or wait longer with --timeout TIME");
    if (error)
        return error;
    if (graphviz.exit_status != 0 || !graphviz.output.size) {
        const char *complaint = buffer_string(&graphviz.diagnostics);
        return error_failed("Graphviz failed with status %d: %.*s. Draw less with --nodes N, or "
                            "write dot text: -o FILE.dot",
                            graphviz.exit_status, (int)strcspn(complaint, "\n"), complaint);
    }
    buffer_append(picture, graphviz.output.data, graphviz.output.size);
    return NULL;
}
