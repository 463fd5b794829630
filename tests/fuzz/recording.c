/*
 * Input: a byte that picks a command, then records as `lz4 -dc` prints them. They are wrapped in a
 * sound file, so that every mutation gets past the checksum and into the views.
 */
#include "annotate/views.h"
#include "common/base/file.h"
#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/format/container.h"
#include "common/profile/stored_sums.h"
#include "common/view/driver.h"
#include "report/views/views.h"
#include "tests/fuzz/support/fuzz.h"

#include <lz4frame.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORD_LIMIT 20

/* "@" stands for the recording, and "@@" for two of it in one file. Add at the end only: the corpus
 * holds these indexes. */
static const struct command {
    const struct view *view;
    const char *words;
} commands[] = {
    {&summary_view, "-i @"},
    {&summary_view, "-i @ -i @ --format json"},
    {&info_view, "-i @"},
    {&hotspots_view, "-i @"},
    {&hotspots_view, "-i @ --by line --format csv"},
    {&hotspots_view, "-i @ --by thread --time 1ms..1s --no-inline"},
    {&tree_view, "-i @"},
    {&tree_view, "-i @ --callers --format json"},
    {&locks_view, "-i @"},
    {&locks_view, "-i @ -i @ --format json"},
    {&waits_view, "-i @"},
    {&topdown_view, "-i @"},
    {&topdown_view, "-i @ --by function"},
    {&branches_view, "-i @"},
    {&timeline_view, "-i @"},
    {&system_view, "-i @"},
    {&advice_view, "-i @"},
    {&diff_view, "@ @"},
    {&samples_view, "-i @"},
    {&folded_view, "-i @"},
    {&folded_view, "-i @ --weight wait"},
    {&flamegraph_view, "-i @"},
    {&pprof_view, "-i @"},
    {&trace_view, "-i @"},
    {&html_view, "-i @"},
    {&listing_view, "-i @"},
    {&source_view, "-i @"},
    {&asm_view, "-i @ -i @ --format json"},
    {&blocks_view, "-i @"},
    {&cfg_view, "-i @"},
    {&callgraph_view, "-i @"},
    {&locks_view, "-i @ --by site"},
    {&locks_view, "-i @ --by function"},
    {&locks_view, "-i @ --by thread"},
    {&waits_view, "-i @ --by thread"},
    {&topdown_view, "-i @ --by time"},
    {&topdown_view, "-i @ --by thread --format json"},
    {&branches_view, "-i @ --by function"},
    {&branches_view, "-i @ --by kind"},
    {&memory_errors_view, "-i @"},
    {&gc_view, "-i @"},
    {&drops_view, "-i @"},
    {&capacity_view, "-i @"},
    {&io_view, "-i @"},
    {&io_view, "-i @ --by site --sort bytes"},
    {&io_view, "-i @ --by device"},
    {&tree_view, "-i @ --weight io"},
    {&system_view, "-i @ --by cpu"},
    {&system_view, "-i @ --by node"},
    {&hotspots_view, "-i @ --by module --focus ^[a-m] --ignore x --cpu 0 --comm s*"},
    {&hotspots_view, "-i @ --by file --sort total -e page-faults --module libc*"},
    {&tree_view, "main -i @ --weight lock --callers"},
    {&diff_view, "@ @ --by lock"},
    {&diff_view, "@ @ --by topdown"},
    {&flamegraph_view, "-i @ --inverted --baseline @"},
    {&callgraph_view, "-i @ --weight wait --group-modules"},
    {&info_view, "-i @ --format json"},
    {&asm_view, "-i @ --all"},
    {&listing_view, "-i @ --format json"},
    {&source_view, "main#1 -i @ --format csv"},
    {&blocks_view, "-i @ --format tsv"},
    {&cfg_view, "-i @ --format json"},
    {&callgraph_view, "-i @ --format json"},
    {&folded_view, "-i @ --format csv"},
    {&pprof_view, "-i @ --weight lock"},
    {&diff_view, "@ @ --by branch --fail-above 1"},
    {&hotspots_view, "-i @ --by cpu"},
    {&hotspots_view, "-i @ -i @ --by host"},
    {&hotspots_view, "-i @ --by process"},
    {&hotspots_view, "-i @ --by file"},
    {&timeline_view, "-i @@ --time 0:00..23:59"},
    {&summary_view, "-i @@ --time 1ms.."},
    {&locks_view, "-i @@ --time 2026-01-01.."},
    {&hotspots_view, "-i @@ --weight cycles"},
    {&diff_view, "@@ @@ --weight wait"},
    {&threads_view, "-i @"},
    {&threads_view, "-i @ --by job --time 1ms..1s --format json"},
    {&waitgraph_view, "-i @ --draw-idle"},
    {&waitgraph_view, "-i @ -i @ --format json"},
    {&heap_view, "-i @"},
    {&heap_view, "-i @@ --by size --time 0.3s..1s --format json"},
    {&heap_view, "-i @ -i @ --by thread"},
    {&leaks_view, "-i @"},
    {&leaks_view, "-i @@ --format json"},
    {&hotspots_view, "-i @ --by process --weight leak"},
    {&pprof_view, "-i @ --weight live"},
    {&diff_view, "@ @ --by heap-peak"},
    {&stat_view, "-i @@"},
    {&stat_view, "-i @ --time 1ms..1s --format json"},
    {&diff_view, "@@ @@ --fail-above 1"},
    {&diff_view, "@@ @ --by wait"},
    {&data_view, "-i @"},
    {&data_view, "-i @@ --by cacheline"},
    {&data_view, "-i @ -i @ --by site --addresses registers --format json"},
    {&data_view, "-i @ --by node --time 1ms..1s"},
};

static void write_recording(int fd, struct bytes records)
{
    AUTO_BUFFER struct buffer file = {0};
    buffer_append(&file, PREAMBLE_SIGNATURE, PREAMBLE_SIGNATURE_BYTES);
    buffer_append(&file, &(uint32_t){FORMAT_VERSION}, sizeof(uint32_t));
    const LZ4F_preferences_t preferences = {
        .frameInfo = {.contentChecksumFlag = LZ4F_contentChecksumEnabled,
                      .contentSize = records.size}};
    const size_t bound = LZ4F_compressFrameBound(records.size, &preferences);
    const size_t size = LZ4F_compressFrame(buffer_reserve(&file, bound), bound, records.data,
                                           records.size, &preferences);
    REQUIRE(fd_write_all(fd, file.data, file.size + size) == 0);
}

/* Stored sums are read only from a file that has one. */
static void add_index(int fd)
{
    CLEANUP(writer_destroyp)
    struct writer *writer =
        writer_create_after(fd, "the recording", (uint64_t)lseek(fd, 0, SEEK_END));
    index_store(fd, writer);
}

static void run(const struct command *command, int input_fd, int output_fd)
{
    AUTO_FREE char *input = string_format("/proc/self/fd/%d", input_fd);
    AUTO_FREE char *line =
        string_format("%s %s -o /proc/self/fd/%d", command->view->name, command->words, output_fd);
    char *words[WORD_LIMIT] = {0};
    size_t count = 0;
    for (char *rest = line, *word; (word = strsep(&rest, " "));)
        words[count++] = *word == '@' ? input : word;
    const struct tool tool = {.name = "fuzz", .views = &command->view, .view_count = 1};
    driver_run(&tool, words);
}

static void require_no_control_codes(int fd)
{
    AUTO_BUFFER struct buffer text = {0};
    lseek(fd, 0, SEEK_SET);
    REQUIRE(fuzz_succeeded(fd_read_all(fd, "the report", 256 * MIB, &text)));
    /* With strpbrk(), as a loop here would be instrumented, and take most of the time. */
    static const char suspects[] =
        "\1\2\3\4\5\6\a\b\v\f\r\16\17\20\21\22\23\24\25\26\27\30\31\32\33"
        "\34\35\36\37\177\302";
    const char *next = buffer_string(&text);
    REQUIRE(strlen(next) == text.size);
    for (; (next = strpbrk(next, suspects)); next++)
        REQUIRE(*next == '\r' ? next[1] == '\n' : *next == '\302' && (uint8_t)next[1] >= 0xa0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct command *command = size > 1 ? &commands[data[0] % ARRAY_COUNT(commands)] : NULL;
    if (!command)
        return 0;
    AUTO_CLOSE int input_fd = memfd_create("recording", MFD_CLOEXEC);
    AUTO_CLOSE int output_fd = memfd_create("report", MFD_CLOEXEC);
    write_recording(input_fd, (struct bytes){data + 1, size - 1});
    if (strstr(command->words, "@@"))
        write_recording(input_fd, (struct bytes){data + 1, size - 1});
    else
        add_index(input_fd);
    run(command, input_fd, output_fd);
    if (command->view != &pprof_view)
        require_no_control_codes(output_fd);
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity) __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned int seed);

/* Bytewise changes seldom make a number huge without spoiling the fields after it. */
static void mutate_payload(struct buffer *payload, uint64_t random)
{
    if (!payload->size || random % 3) {
        buffer_reserve(payload, 64);
        payload->size = LLVMFuzzerMutate(payload->data, payload->size, payload->size + 64);
        return;
    }
    AUTO_BUFFER struct buffer changed = {0};
    struct cursor old = cursor_over(buffer_bytes(payload));
    const struct bytes before = cursor_bytes(&old, (random >> 16) % payload->size);
    cursor_varint(&old);
    buffer_append(&changed, before.data, before.size);
    buffer_append_varint(&changed,
                         (UINT64_MAX >> (random >> 8) % 5 * 16 % 63) - (random >> 12) % 2);
    buffer_append(&changed, old.next, old.left);
    payload->size = 0;
    buffer_append(payload, changed.data, changed.size);
}

/* Changes, drops or repeats one record, and keeps the lengths right: one wrong loses the chunk. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned int seed)
{
    const uint64_t random = hash_number(hash_number(seed));
    if (size < 2 || seed % 16 == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    size_t count = 0;
    const struct cursor records = cursor_over((struct bytes){data + 1, size - 1});
    for (struct cursor rest = records; rest.left; count++)
        cursor_varint(&rest), cursor_counted(&rest);

    AUTO_BUFFER struct buffer changed = {0}, payload = {0};
    buffer_append_byte(&changed, seed % 16 == 1 ? (uint8_t)random : data[0]);
    struct cursor rest = records;
    for (size_t i = 0; i < count; i++) {
        const uint64_t type = cursor_varint(&rest);
        const struct bytes old = cursor_counted(&rest);
        const bool chosen = i == (random >> 40) % count;
        payload.size = 0;
        buffer_append(&payload, old.data, old.size);
        if (chosen)
            mutate_payload(&payload, random);
        for (uint32_t copies = chosen && seed % 16 < 4 ? seed % 2 * 2 : 1; copies; copies--) {
            buffer_append_varint(&changed, type);
            buffer_append_varint(&changed, payload.size);
            buffer_append(&changed, payload.data, payload.size);
        }
    }
    if (changed.size > capacity)
        return size;
    memcpy(data, changed.data, changed.size);
    return changed.size;
}
