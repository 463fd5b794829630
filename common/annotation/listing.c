/* The default view: source and assembly together, or as much of them as there is. */
#include "common/annotation/code_page.h"
#include "common/annotation/hot_lines.h"
#include "common/annotation/source_page.h"
#include "common/annotation/views.h"
#include "common/code/listing_rows.h"

static struct error *build(const struct view_request *request, struct document *document)
{
    AUTO_SUBJECT struct subject subject = {0};
    TRY(subject_open(&subject, request, USES_SOURCE | USES_CODE, document));
    document->rows = listing_instruction_rows(&subject.listing, &document->arena);
    return NULL;
}

static struct error *write_text(const struct view_request *request, struct document *document,
                                struct output *output)
{
    TRY(page_check_output(output));
    AUTO_SUBJECT struct subject subject = {0};
    TRY(subject_open(&subject, request, USES_SOURCE | USES_CODE, document));
    const struct page page = page_begin(&subject, output);
    page_title(&page);
    hot_lines_print(page, request->row_limit);
    if (subject.listing.has_code || !subject.listing.has_lines)
        code_page_print(page);
    else
        source_page_print(page);
    return NULL;
}

const struct view listing_view = {
    .name = "listing",
    .summary = "source and assembly together",
    SUBJECT_VIEW,
    .build = build,
    .write = write_text,
};
