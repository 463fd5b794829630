/*
 * What each process has mapped, data included, which the tracker does not follow. krecord reads
 * that from the machine when an address calls for it; an importer is told by its file.
 */
#pragma once

#include "common/base/interner.h"
#include "common/format/access_records.h"
#include "common/stacks/tracker.h"

struct data_space {
    uint32_t address_space; /* the tracker's */
    bool has_images;
    struct address_map images;
    struct address_map regions; /* in place of a module, each has an index of the next */
    VECTOR(struct data_object_entry) objects;
    uint64_t read_at_ns, rest_ns;
};

/* Set the first two, and zero the rest. */
struct data_spaces {
    struct tracker *tracker;
    /* NULL where there is no machine to ask. */
    bool (*each_region)(uint32_t pid, uint32_t tid, mapping_visitor *visit, void *context);

    struct id_map by_pid; /* to an index plus 1 */
    VECTOR(struct data_space) all;
    u32_vector free_numbers;
    struct interner names;
};

void data_spaces_deinit(struct data_spaces *spaces);

void data_spaces_on_mapping(struct data_spaces *spaces, const struct mapping_event *mapping);
/* After the tracker has heard of it. */
void data_spaces_on_fork(struct data_spaces *spaces, uint32_t pid, uint32_t parent_pid);
/* The process has mapped more code. */
void data_spaces_doubt_images(struct data_spaces *spaces, uint32_t pid);
void data_spaces_forget(struct data_spaces *spaces, uint32_t pid);

struct data_question {
    uint32_t pid, tid;
    uint64_t address;
    uint64_t clock_ns; /* monotonic_ns() when it was touched, on a running machine */
};

/* DATA_UNKNOWN if nothing is mapped there. Equal names have equal addresses. */
struct data_object_entry data_spaces_find(struct data_spaces *spaces,
                                          const struct data_question *question, uint64_t *offset);
