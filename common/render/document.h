/* All that a view has to say, before any format is chosen. */
#pragma once

#include "common/render/table.h"

struct warning_row {
    const char *code;
    const char *message;
};

struct document {
    struct arena arena; /* for its tables, and the strings that a view makes */
    const char *view;
    const char *title;       /* a first line, in text only; or NULL */
    struct table *recording; /* one row on the recording as a whole; the driver fills it */
    struct table *members;   /* one row of whatever stands beside `rows` in JSON */
    struct table *rows;
    size_t omitted_rows;             /* cut by the row limit, by the view or by the driver */
    struct table *warnings;          /* of warning_row; to standard error, and into JSON */
    string_vector footnotes;         /* under the rows, in text only */
    VECTOR(struct document *) parts; /* other views' documents, whose tables this one borrows */
};

/* The document must not move afterwards. */
void document_init(struct document *document, const char *view);
void document_deinit(struct document *document);
#define AUTO_DOCUMENT CLEANUP(document_deinit)

/* Room for a part, which the caller must initialise. It ends with its owner. */
struct document *document_add_part(struct document *document);

/* Creates `rows`, and returns it. */
#define DOCUMENT_ROWS(document, columns) \
    ((document)->rows = TABLE_CREATE(&(document)->arena, (columns)))

/* Shows these members beside the rows, after any shown so far, and returns the structure to fill.
 */
#define DOCUMENT_MEMBERS(document, row, columns) \
    (TABLE_ADD_COLUMNS((document)->members, (columns)), TABLE_OBJECT((document)->members, row))
/* That structure, once it is filled. */
#define MEMBERS_OF(document, row) ((const struct row *)TABLE_AT((document)->members, row, 0))

/* A warning that is already there is not added again. */
void document_warn(struct document *document, const char *code, const char *format, ...)
    PRINTF_LIKE(3);
void document_copy_warnings(struct document *document, const struct document *from);
void document_footnote(struct document *document, const char *format, ...) PRINTF_LIKE(2);
