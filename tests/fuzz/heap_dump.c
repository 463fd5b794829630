/* Input: a heap dump of gperftools or jemalloc. */
#include "common/import/heap_dump/parser.h"
#include "tests/fuzz/support/importing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes file = {data, size};
    CLEANUP(heap_dump_deinit) struct heap_dump dump = {0};
    if (!fuzz_succeeded(heap_dump_parse(&dump, file)))
        return 0;
    REQUIRE(dump.figures.count == dump.stacks.entries.count);
    VECTOR_EACH (entry, &dump.stacks.entries)
        REQUIRE(entry->first_address + entry->depth <= dump.stacks.addresses.count);
    fuzz_import(file);
    return 0;
}
