/* The cfg view. */
#include "annotate/views.h"
#include "common/annotation/subject.h"
#include "common/graph/block_graph.h"
#include "common/graph/graphviz.h"

static struct error *build(const struct view_request *request, struct document *document)
{
    return blocks_view.build(request, document);
}

static struct error *write_graph(const struct view_request *request, struct document *document,
                                 struct output *output)
{
    const char *format = NULL;
    TRY(graphviz_format_of(output->path, &format));
    AUTO_SUBJECT struct subject subject = {0};
    TRY(subject_open(&subject, request, NEEDS_CODE, document));
    AUTO_BUFFER struct buffer dot = {0};
    block_graph_append_dot(&dot, &subject.listing,
                           subject.options->all ? 0 : subject.options->node_limit, "");
    return graphviz_render(buffer_bytes(&dot), format, subject.options->timeout_ns,
                           &output->buffer);
}

const struct view cfg_view = {
    .name = "cfg",
    .summary = "a picture of the basic blocks, darker where hotter",
    SUBJECT_VIEW,
    .build = build,
    .write = write_graph,
};
