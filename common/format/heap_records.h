/* The records on allocations: where they come from, and how each site's totals change. */
#pragma once

#include "common/format/container.h"
#include "common/format/schema.h"
#include "common/format/size_class.h"

enum {
    RECORD_HEAP_CAPTURE = RECORD_FAMILY_HEAP,
    RECORD_HEAP_SITES,
    RECORD_HEAP_CHANGES,
    RECORD_HEAP_SCAN,
};

enum heap_source {
    HEAP_SAMPLE,
    HEAP_EXACT,
    HEAP_PAGE_FAULTS, /* a block is a page, when it is touched for the first time */
    HEAP_JAVA,
    HEAP_IMPORTED,
    HEAP_SOURCE_COUNT
};

enum heap_measured {
    HEAP_MEASURES_ALLOCATED = 1,
    HEAP_MEASURES_LIVE = 2,
    HEAP_MEASURES_PEAK = 4,
    HEAP_MEASURES_TEMPORARY = 8,
};

/* One for each source that a recording has. */
struct heap_capture_record {
    enum heap_source source;
    uint32_t measured;       /* enum heap_measured */
    uint64_t interval_bytes; /* between samples, on average; 0 if nothing is left out */
};

enum heap_site_flag {
    HEAP_SITE_IS_MAPPING = 1, /* its blocks are mappings, all of which are counted */
    HEAP_SITE_IS_CENSUS = 2,  /* it is no place, but all the live objects of a class */
};

struct heap_site_entry {
    uint32_t stack;
    uint32_t thread;        /* that allocated; 0 if unknown */
    uint32_t size_class;    /* see size_class.h */
    uint32_t flags;         /* enum heap_site_flag */
    const char *class_name; /* of the objects, where a runtime tells it */
};

/* A segment's sites are numbered from 1, in the order of their definitions. */
struct heap_sites_record {
    uint32_t heap; /* from 1: one source in one process, until it execs */
    enum heap_source source;
    uint32_t first_site;
    LIST(struct heap_site_entry) sites;
};

/* The figures are estimates of the whole where blocks are sampled. */
struct heap_change {
    int64_t site_step; /* from the site of the entry before, or from 0 */
    uint64_t alloc_count;
    uint64_t alloc_bytes;
    int64_t kept_count; /* allocated less freed */
    int64_t kept_bytes;
    uint64_t temporary_count; /* freed by their thread before it allocated again */
    int64_t above_bytes; /* with HEAP_HAD_PEAK: what was live at the peak, less what is at to_ns */
};

enum heap_changes_flag {
    HEAP_OPENS = 1,       /* it brings forward what was live when the segment began */
    HEAP_ENDS = 2,        /* the process exited or execed */
    HEAP_HAD_PEAK = 4,    /* in the interval, more was live than ever before in the segment */
    HEAP_GOES_ON = 8,     /* the next of these records has more of the same interval */
    HEAP_OWN_MALLOC = 16, /* the program defines malloc() itself, so only its mappings are seen */
};

struct heap_changes_record {
    uint32_t heap;
    uint32_t flags; /* enum heap_changes_flag */
    uint64_t from_ns, to_ns;
    uint64_t peak_bytes;      /* the most that was live so far in the segment; or NOT_MEASURED */
    uint64_t anonymous_bytes; /* of the process's resident memory; or NOT_MEASURED */
    LIST(struct heap_change) changes;
};

struct heap_leak {
    uint32_t site;
    uint64_t count;
    uint64_t bytes;
    uint64_t indirect_bytes; /* the part that other unreachable blocks point to */
};

/* The blocks that nothing pointed to when a process exited. A long list takes several records. */
struct heap_scan_record {
    uint32_t heap;
    uint64_t time_ns;
    uint32_t other_threads; /* that were still alive */
    LIST(struct heap_leak) leaks;
};

extern const struct schema heap_capture_schema, heap_sites_schema, heap_changes_schema,
    heap_scan_schema;
