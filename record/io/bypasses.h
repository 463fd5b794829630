/* Notes the ways in which the targets move data without the calls that are counted. */
#pragma once

#include "common/base/interner.h"
#include "common/format/io_records.h"
#include "record/session/session.h"

/* A zeroed one is empty. A mapping outlives a segment, so each is told in every later one. */
struct io_bypasses {
    struct interner told;
    size_t file_count;
};

void io_bypasses_deinit(struct io_bypasses *bypasses);
/* `path` is empty but for a mapped file. The system's own files and shared memory are left out. */
void io_bypasses_add(struct io_bypasses *bypasses, struct session *session, enum io_bypass bypass,
                     const char *path);
/* What the processes had set up before the recording began. */
void io_bypasses_scan(struct io_bypasses *bypasses, struct session *session);
