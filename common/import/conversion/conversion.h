/*
 * What an importer is, and what it is given. Each turns another tool's file into a recording,
 * through the builder; the readers then know nothing of where it came from but what its header
 * says.
 */
#pragma once

#include "common/base/input_file.h"
#include "common/builder/builder.h"
#include "common/symbols/file_search.h"

/* Of the one thread that stands for all, with LACKS_THREADS. */
#define ALL_THREADS_NAME "[all threads]"

struct conversion {
    struct input_file *file; /* untrusted. Release what has been read of a large one */
    bool is_cut;             /* known already, as of a file that was unpacked */
    struct builder *builder;
    struct naming_options naming;
    struct search_places places;
};

struct import_format {
    const char *name; /* for header.converted_from */
    enum embed embed; /* unless the user chooses */
    /* By how it starts. A file that it takes for its own is offered to no later format. */
    bool (*recognise)(struct bytes file);
    /*
     * Adds the header, events and samples, and ends with conversion_finish(). Its errors are given
     * the file's name as a prefix.
     */
    struct error *(*convert)(struct conversion *conversion);
};

/* Fills in what is the same for all. It must come before any module. */
void conversion_add_header(struct conversion *conversion, const struct import_format *format,
                           struct header_record header);
/* Readers repeat it as a warning. */
void conversion_note(struct conversion *conversion, const char *code, const char *format, ...)
    PRINTF_LIKE(3);
/* For a stack of names: it hangs under STACK_TRUNCATED if its outermost frame is kreport's for
 * that. */
void conversion_choose_root(struct captured_stack *stack);
/* Totals of which nothing was measured. */
struct status_record conversion_blank_status(void);
/* Writes the names, the status and the end. A file that was cut gets no end. */
MUST_CHECK struct error *conversion_finish(struct conversion *conversion,
                                           const struct status_record *status, bool is_whole);
