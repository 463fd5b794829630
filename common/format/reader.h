/*
 * Reads the records of one segment of a file in memory, in as many passes as the caller likes.
 * Damaged chunks and a cut end are passed over and counted. The first pass learns which types each
 * chunk holds, so later ones decompress only those they need.
 */
#pragma once

#include "common/base/error.h"
#include "common/format/container.h"
#include "common/format/schema.h"

#include <stdatomic.h>

typedef __uint128_t record_types;
#define RECORD_BIT(type) ((record_types)1 << (type))
#define ALL_RECORDS (~(record_types)0)

struct record {
    uint32_t type;
    struct bytes payload; /* good until the next call */
};

/* Known once a pass has reached the end. */
struct reader_damage {
    uint32_t damaged_places;
    uint64_t damaged_bytes;
    uint64_t first_damage_offset;
    bool cut; /* it ends inside a chunk */
};

struct reader;
struct index_record;

/* Refuses, in words, what is not a recording that this version reads. `name` is for them. */
MUST_CHECK struct error *reader_create(struct bytes file, const char *name, struct reader **reader);
/* After the first pass: a reader of the next segment, or NULL at the end of the file. */
MUST_CHECK struct error *reader_create_next(const struct reader *reader, const char *name,
                                            struct reader **next);
/*
 * After the first pass: another one, which leaves `reader` as it is and must not outlive it. Passes
 * that share `turns`, which starts at 0 and may be NULL, divide the chunks among them.
 */
struct reader *reader_create_pass(const struct reader *reader, record_types wanted,
                                  atomic_size_t *turns);
/* A reader of just the chunk that ends the file; NULL if none does. */
struct reader *reader_create_last(struct bytes file);
void reader_destroy(struct reader *reader);
DEFINE_CLEANUP(struct reader, reader_destroy)

/*
 * Lets the first pass step over the chunks that hold nothing it wants. The index must be the file's
 * (chunk_index.h), and outlive that pass.
 */
void reader_use_index(struct reader *reader, const struct index_record *index);
/* After the first pass: fills in the index's chunks. False unless they are the whole file. */
bool reader_list_chunks(const struct reader *reader, struct arena *arena,
                        struct index_record *index);

/* Starts a pass over the records of these types. A new reader has started one over all. */
void reader_rewind(struct reader *reader, record_types wanted);
/* False at the end of the pass, when the reader also gives back its buffers. */
bool reader_next(struct reader *reader, struct record *record);

/* After the first pass: the refusal, if that ended early at a table larger than any real one. */
MUST_CHECK struct error *reader_check_limits(const struct reader *reader, const char *name);
const struct reader_damage *reader_damage(const struct reader *reader);
/* The types that the passes so far have met. */
record_types reader_types(const struct reader *reader);
/* The unpacked size of the samples that they have met. */
uint64_t reader_sample_bytes(const struct reader *reader);
/* After the first pass: the segment's part of the file. */
struct bytes reader_segment(const struct reader *reader);
/* How far into the file the pass is. */
size_t reader_offset(const struct reader *reader);
