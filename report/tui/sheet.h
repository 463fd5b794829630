/*
 * A view's text, laid out for one width, with what each line stands for. It copies all that it
 * needs, and so outlives the profile.
 */
#pragma once

#include "report/tui/place.h"

/* What can be opened from a line. NULL and 0 are nothing. */
struct line_topic {
    const char *function, *module, *file;
    uint64_t line, pid, tid;
    struct time_window time;
    struct setting only; /* the view's own option that shows just this row, like --lock */
};

struct sheet_line {
    const char *text; /* printable, with the escapes of screen.h */
    struct line_topic topic;
    uint32_t depth;    /* in a tree, from 1 */
    uint32_t headings; /* of a table's row: the number of the line with those, from 1; or 0 */
    uint32_t choice;   /* in a menu, its number from 1; or 0 */
    bool is_folded;    /* the deeper lines after it are not shown */

    /* Private. */
    size_t offset;
    struct value sort_key;
    enum cell_kind sort_kind;
};

/* A call in a flame graph. They lie in the order of a walk, depth first; the first is "all". */
struct flame_box {
    const char *function, *module;
    const char *figures;
    uint32_t depth; /* its row, from 0 */
    uint32_t parent;
    uint32_t column, width;
};

struct sheet {
    const char *command;
    VECTOR(struct sheet_line) lines;
    u32_vector shown;               /* the lines that no fold hides */
    VECTOR(struct flame_box) boxes; /* a flame graph has these, under its lines */
    string_vector headings;         /* of the columns that it can be sorted by */
    string_vector warnings;
    bool has_more_rows;
    const char *failure; /* why there is nothing to show, which is also its text; or NULL */
    bool lacks_data;     /* that is the reason */
    struct arena arena;
};

void sheet_destroy(struct sheet *sheet);

/* Collects what a view prints into `output`. It must not move. */
struct sheet_writer {
    struct output output;

    /* Private. */
    struct sheet *sheet;
    const struct place *place;
    struct screen_observer observer;
    VECTOR(struct sheet_line) marks;
};

/* The place gives the order of the rows; it may be NULL. */
void sheet_writer_init(struct sheet_writer *writer, const struct place *place, size_t width);
/* The sheet that is being written, for whoever has more than text. */
static inline struct sheet *sheet_being_written(const struct sheet_writer *writer)
{
    return writer->sheet;
}
/* Tells of the line that is being written. */
void sheet_writer_note_choice(struct sheet_writer *writer, uint32_t choice);
/* Ends the writer. */
NEVER_NULL struct sheet *sheet_writer_finish(struct sheet_writer *writer);

/* Works `shown` out again, after folds have changed. */
void sheet_apply_folds(struct sheet *sheet);
bool sheet_line_has_children(const struct sheet *sheet, size_t line);
/* Appends the line without its styles. */
void sheet_append_plain(struct buffer *plain, const char *text);
