/*
 * Arm SPE's driver and hardware. The kernel samples its clock into a real ring, which krecord does
 * not see; whenever krecord reads the system counter, those samples become packets in an AUX area,
 * and records in the ring that krecord was given. Like the kernel with inherited events, it goes on
 * with one chunk across a switch of threads. $KPROF_SIMULATED_CUT cuts the second chunk short.
 */
#include "tests/kernel/simulated.h"

#include "common/base/clock.h"
#include "record/counters/system_counter.h"
#include "record/perf/ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define FD_LIMIT 65536
#define CPU_LIMIT 4096
#define NS_PER_TICK 10
#define FIRST_TICK UINT64_C(123456789000)
#define TIMESTAMPS_AND_JITTER (1 | 1 << 16)
#define MOST_AREA_BYTES (256 * KIB) /* so that krecord must ask twice */
#define RECORD_STRIDE_BYTES 200     /* with padding, so that the area wraps soon, and unevenly */

static struct simulated_cpu {
    struct ring real;
    struct perf_event_mmap_page *shown;
    uint8_t *area;
    uint64_t area_head, chunk_start;
    struct ring_record last;
} cpus[CPU_LIMIT];
static size_t cpu_count;
static bool is_spe[FD_LIMIT];
static uint64_t tick_count, chunk_count;

__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(system_counter_read) __wrap_system_counter_read;

int simulated_spe_examine(struct perf_event_attr *attr)
{
    if (attr->freq || attr->config != TIMESTAMPS_AND_JITTER || attr->sample_period % 256)
        return EINVAL;
    if (attr->exclude_idle)
        return EOPNOTSUPP;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    attr->sample_period = SIMULATED_TICK_NS;
    attr->aux_watermark = 0;
    attr->task = true;
    return 0;
}

void simulated_spe_on_open(int fd, const struct perf_event_attr *attr)
{
    if (fd >= 0 && fd < FD_LIMIT)
        is_spe[fd] = attr->type == SIMULATED_SPE_TYPE;
}

static void *blank_memory(size_t size)
{
    return __real_mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *map_area(struct simulated_cpu *cpu, size_t size, int fd, off_t offset)
{
    const size_t page = (size_t)getpagesize();
    errno = size > MOST_AREA_BYTES ? EPERM : EINVAL;
    if (size > MOST_AREA_BYTES || cpu->shown->aux_offset != (uint64_t)offset ||
        cpu->shown->aux_size != size || (uint64_t)offset < page + cpu->shown->data_size)
        return MAP_FAILED;
    uint8_t *real = __real_mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (real == MAP_FAILED)
        return real;
    cpu->real = (struct ring){(struct perf_event_mmap_page *)real, real + page, size};
    cpu_count++;
    return cpu->area = blank_memory(size);
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fd < 0 || fd >= FD_LIMIT || !is_spe[fd] || flags != MAP_SHARED)
        return __real_mmap(address, size, protection, flags, fd, offset);
    struct simulated_cpu *cpu = &cpus[cpu_count];
    if (offset)
        return map_area(cpu, size, fd, offset);
    cpu->shown = blank_memory(size);
    cpu->shown->data_size = size - (size_t)getpagesize();
    return cpu->shown;
}

static void write_around(uint8_t *memory, size_t size, uint64_t *head, struct bytes bytes)
{
    const size_t start = *head % size, before_end = MIN(bytes.size, size - start);
    memcpy(memory + start, bytes.data, before_end);
    memcpy(memory, bytes.data + before_end, bytes.size - before_end);
    *head += bytes.size;
}

static void show(struct simulated_cpu *cpu, struct bytes record)
{
    uint64_t head = cpu->shown->data_head;
    write_around((uint8_t *)cpu->shown + getpagesize(), cpu->shown->data_size, &head, record);
    cpu->shown->data_head = head;
}

/* The kernel switches the events off when it cuts a trace. */
static uint64_t maybe_cut(struct simulated_cpu *cpu)
{
    if (++chunk_count != 2 || !getenv("KPROF_SIMULATED_CUT"))
        return 0;
    for (int fd = 0; fd < FD_LIMIT; fd++)
        if (is_spe[fd])
            ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    cpu->area_head -= RECORD_STRIDE_BYTES - 12;
    return PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL;
}

static void end_chunk(struct simulated_cpu *cpu)
{
    if (cpu->area_head == cpu->chunk_start)
        return;
    const uint64_t flags = maybe_cut(cpu);
    const uint64_t words[] = {PERF_RECORD_AUX | UINT64_C(64) << 48,
                              cpu->chunk_start,
                              cpu->area_head - cpu->chunk_start,
                              flags,
                              cpu->last.pid | (uint64_t)cpu->last.tid << 32,
                              cpu->last.clock_ns,
                              cpu->last.cpu,
                              cpu->last.event_id};
    show(cpu, (struct bytes){(const uint8_t *)words, sizeof(words)});
    cpu->chunk_start = cpu->area_head;
}

static uint8_t *put_packet(uint8_t *next, uint8_t header, uint64_t payload)
{
    const size_t size = (size_t)1 << (header >> 4 & 3);
    *next = header;
    memcpy(next + 1, &payload, size);
    return next + 1 + size;
}

static void write_operation(struct simulated_cpu *cpu, const struct ring_record *sample,
                            bool is_branch)
{
    const uint64_t level = sample->ip >> 63 ? 2 : 0;
    uint8_t bytes[RECORD_STRIDE_BYTES] = {0};
    uint8_t *next = put_packet(bytes, 0xb0, sample->ip << 8 >> 8 | (4 | level) << 61);
    next = put_packet(next, 0x98, SIMULATED_LATENCY_CYCLES);
    if (is_branch) {
        next = put_packet(next, 0x4a, 1);
        next = put_packet(next, 0x52, ++tick_count % 4 ? 0x02 : 0x82);
    } else {
        next = put_packet(next, 0x49, 0);
        next = put_packet(next, 0x52, 0x30e);
        next = put_packet(next, 0xb2, SIMULATED_DATA_ADDRESS);
    }
    put_packet(next, 0x71, FIRST_TICK + sample->clock_ns / NS_PER_TICK);
    if (cpu->area_head + sizeof(bytes) - cpu->shown->aux_tail <= cpu->shown->aux_size)
        write_around(cpu->area, cpu->shown->aux_size, &cpu->area_head,
                     (struct bytes){bytes, sizeof(bytes)});
}

static void translate(void *context, UNUSED struct ring *ring, struct bytes bytes)
{
    struct simulated_cpu *cpu = context;
    struct ring_record record;
    if (!parse_record(bytes, &record))
        abort();
    if (record.type == PERF_RECORD_SAMPLE) {
        write_operation(cpu, &record, true);
        write_operation(cpu, &record, false);
        cpu->last = record;
    } else if (record.type == PERF_RECORD_EXIT) {
        end_chunk(cpu);
    } else if (record.type == PERF_RECORD_SWITCH) {
        show(cpu, bytes);
        cpu->last = record;
    }
}

struct system_counter __wrap_system_counter_read(void)
{
    CLEANUP(ring_merge_deinit) struct ring_merge merge = {0};
    for (struct simulated_cpu *cpu = cpus; cpu < cpus + cpu_count; cpu++) {
        ring_refresh(&cpu->real);
        ring_merge_run(&merge, &cpu->real, 1, UINT64_MAX, translate, cpu);
        end_chunk(cpu);
    }
    return (struct system_counter){FIRST_TICK + monotonic_ns() / NS_PER_TICK,
                                   NS_PER_S / NS_PER_TICK};
}
