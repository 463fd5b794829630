/* The numbers of perf's file format, as its perf.data-file-format.txt gives them. */
#pragma once

#include "common/base/cursor.h"

#include <linux/perf_event.h>

#define RECORD_HEADER_BYTES sizeof(struct perf_event_header)

/* Kernel records that are newer than the oldest headers that we build with. */
enum {
    KERNEL_KSYMBOL = 17,
    KERNEL_LAST_KNOWN = 21,
};

/* The records that perf itself adds to the kernel's. They have no trailer. */
enum tool_record {
    TOOL_FIRST = 64,
    TOOL_ATTR = 64,
    TOOL_TRACING_DATA = 66, /* its payload follows it, outside its size */
    TOOL_BUILD_ID = 67,
    TOOL_FINISHED_ROUND = 68,
    TOOL_AUXTRACE_INFO = 70,
    TOOL_AUXTRACE = 71, /* likewise */
    TOOL_THREAD_MAP = 73,
    TOOL_STAT = 76,
    TOOL_EVENT_UPDATE = 78,
    TOOL_TIME_CONVERSION = 79,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED = 81,
    TOOL_COMPRESSED_SIZED = 83,
    TOOL_LAST_KNOWN = 86,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_MODEL = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_PMU_NAMES = 16,
    FEATURE_CACHES = 20,
    FEATURE_DIRECTORY = 24,
    FEATURE_WALL_CLOCK = 29,
    FEATURE_LIMIT = 256,
};

static inline struct perf_event_header record_header(struct bytes record)
{
    struct cursor cursor = cursor_over(record);
    struct perf_event_header header = {.type = cursor_u32(&cursor)};
    header.misc = cursor_u16(&cursor);
    header.size = cursor_u16(&cursor);
    return header;
}

static inline struct cursor record_body(struct bytes record)
{
    struct cursor cursor = cursor_over(record);
    cursor_bytes(&cursor, RECORD_HEADER_BYTES);
    return cursor;
}

static inline struct bytes cursor_rest(struct cursor *cursor)
{
    return cursor_bytes(cursor, cursor->left);
}
