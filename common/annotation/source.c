/* The source view. */
#include "common/annotation/hot_lines.h"
#include "common/annotation/source_page.h"
#include "common/annotation/views.h"
#include "common/code/listing_rows.h"

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_SUBJECT struct subject subject = {0};
    TRY(subject_open(&subject, request, USES_SOURCE, document));
    document->rows = listing_source_rows(&subject.listing, &document->arena);
    return NULL;
}

static struct error *write_text(const struct view_request *request, struct document *document,
                                struct output *output)
{
    TRY(page_check_output(output));
    AUTO_SUBJECT struct subject subject = {0};
    TRY(subject_open(&subject, request, USES_SOURCE, document));
    const struct page page = page_begin(&subject, output);
    page_title(&page);
    hot_lines_print(page, request->row_limit);
    source_page_print(page);
    return NULL;
}

const struct view source_view = {
    .name = "source",
    .summary = "cost by source line",
    SUBJECT_VIEW,
    .build = build,
    .write = write_text,
};
