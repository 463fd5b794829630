#include "common/import/perf/container.h"

#define MAGIC_BYTES 8
#define PIPE_HEADER_BYTES 16
#define FILE_HEADER_BYTES 104
#define SECTION_BYTES 16

struct file_section {
    uint64_t offset, size;
};

static bool has_magic(struct bytes file, const char *magic)
{
    return file.size >= MAGIC_BYTES && memcmp(file.data, magic, MAGIC_BYTES) == 0;
}

bool perf_container_recognise(struct bytes file)
{
    return has_magic(file, "PERFILE2") || has_magic(file, "2ELIFREP") ||
           has_magic(file, "PERFFILE");
}

static struct file_section read_section(struct cursor *cursor)
{
    const uint64_t offset = cursor_u64(cursor);
    return (struct file_section){offset, cursor_u64(cursor)};
}

/* As much of it as the file holds. */
static struct bytes bytes_of(struct bytes file, struct file_section section)
{
    const size_t offset = MIN(section.offset, file.size);
    return (struct bytes){file.data + offset, MIN(section.size, file.size - offset)};
}

struct error *perf_container_refuse_joined(void)
{
    return error_failed("this is several perf.data files joined, which only recordings can be. "
                        "Put them in a directory, and name that");
}

static struct error *cut_too_soon(void)
{
    return error_failed(
        "this is a perf.data file that ends before its first sample. Copy it again");
}

/* Each entry is an attr, and the section of its ids. */
static struct error *read_events(struct bytes file, struct file_section table, uint64_t entry_bytes,
                                 struct file_events *events)
{
    struct cursor cursor = cursor_over(bytes_of(file, table));
    if (cursor.left < table.size)
        return cut_too_soon();
    if (entry_bytes < SECTION_BYTES || table.size % entry_bytes)
        return error_failed("the list of events in this perf.data file is damaged. Record again");
    while (cursor.left) {
        const struct bytes attr = cursor_bytes(&cursor, entry_bytes - SECTION_BYTES);
        TRY(file_events_add(events, attr, bytes_of(file, read_section(&cursor))));
    }
    return NULL;
}

/*
 * A table after the records has a section for each bit that is set. False if any is cut. `end` is
 * moved past them all.
 */
static bool read_features(struct bytes file, struct bytes bits, uint64_t table_offset,
                          struct perf_facts *facts, const uint8_t **end)
{
    struct cursor table =
        cursor_over(bytes_of(file, (struct file_section){table_offset, file.size}));
    bool is_whole = true;
    for (uint32_t feature = 0; feature < FEATURE_LIMIT; feature++) {
        if (!(bits.data[feature / 8] >> feature % 8 & 1))
            continue;
        const struct file_section section = read_section(&table);
        const struct bytes bytes = bytes_of(file, section);
        *end = MAX(*end, bytes.data + bytes.size);
        if (table.failed || bytes.size < section.size)
            is_whole = false;
        else
            perf_facts_add_feature(facts, feature, bytes);
    }
    return is_whole;
}

static struct error *open_file(struct perf_container *container, struct bytes file,
                               struct cursor *header, struct file_events *events,
                               struct perf_facts *facts)
{
    const uint64_t entry_bytes = cursor_u64(header);
    const struct file_section table = read_section(header);
    const struct file_section data = read_section(header);
    read_section(header); /* names of events, which perf has long ceased to write */
    const struct bytes bits = cursor_bytes(header, FEATURE_LIMIT / 8);
    if (header->failed)
        return cut_too_soon();
    TRY(read_events(file, table, entry_bytes, events));
    facts->is_directory = bits.data[FEATURE_DIRECTORY / 8] >> FEATURE_DIRECTORY % 8 & 1;

    /* perf writes the size of the records last of all. */
    container->records = bytes_of(file, (struct file_section){data.offset, data.size ?: file.size});
    const uint8_t *end = container->records.data + container->records.size;
    container->is_cut = !data.size || container->records.size < data.size ||
                        !read_features(file, bits, data.offset + data.size, facts, &end);
    if (!container->is_cut &&
        memmem(end, (size_t)(file.data + file.size - end), "PERFILE2", MAGIC_BYTES))
        return perf_container_refuse_joined();
    return NULL;
}

struct error *perf_container_open(struct perf_container *container, struct bytes file,
                                  struct file_events *events, struct perf_facts *facts)
{
    *container = (struct perf_container){0};
    if (has_magic(file, "2ELIFREP"))
        return error_failed("this perf.data file is from a big-endian machine, which is not "
                            "supported. Read it with perf report");
    if (has_magic(file, "PERFFILE"))
        return error_failed("this perf.data file has the format of before Linux 3.4, which is not "
                            "supported. Record with a newer perf");
    struct cursor header = cursor_over(file);
    cursor_bytes(&header, MAGIC_BYTES);
    const uint64_t header_bytes = cursor_u64(&header);
    if (header.failed)
        return cut_too_soon();
    if (header_bytes >= FILE_HEADER_BYTES)
        return open_file(container, file, &header, events, facts);
    if (header_bytes != PIPE_HEADER_BYTES)
        return error_failed("the header of this perf.data file is damaged. Record again");
    *container = (struct perf_container){.records = cursor_rest(&header), .is_pipe = true};
    return NULL;
}
