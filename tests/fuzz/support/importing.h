/* What the fuzz targets of the importers share. */
#pragma once

#include "common/base/file.h"
#include "common/format/batches.h"
#include "common/format/reader.h"
#include "common/import/import.h"
#include "tests/fuzz/support/fuzz.h"

/* Whatever is accepted must become a recording without damage. */
static inline void fuzz_import(struct bytes input)
{
    AUTO_CLOSE int fd = -1;
    struct input_file file = {.bytes = input};
    if (!fuzz_succeeded(import_foreign(&file, "input", &(struct import_options){0}, &fd)) || fd < 0)
        return;
    CLEANUP(input_file_deinit) struct input_file converted = {0};
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    REQUIRE(fuzz_succeeded(input_file_init(&converted, fd, "output")));
    REQUIRE(fuzz_succeeded(reader_create(converted.bytes, "output", &reader)));
    for (struct record record; reader_next(reader, &record);) {
        if (record.type != RECORD_SAMPLES)
            continue;
        struct sample_reader samples = sample_reader_over(record.payload);
        while (sample_reader_next(&samples))
            REQUIRE(samples.sample.event && samples.sample.thread);
        REQUIRE(!samples.cursor.failed);
    }
    REQUIRE(!reader_damage(reader)->damaged_places && !reader_damage(reader)->cut);
}
