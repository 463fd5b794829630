/* Input: a CPU profile of gperftools. A small one is also converted to a recording. */
#include "common/import/gperftools/parser.h"
#include "tests/fuzz/support/importing.h"

#define CONVERTED_SAMPLE_LIMIT 1000 /* more are slower, but take no other path */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes file = {data, size};
    CLEANUP(gperftools_profile_deinit) struct gperftools_profile profile = {0};
    if (!fuzz_succeeded(gperftools_profile_parse(&profile, file)))
        return 0;
    VECTOR_EACH (entry, &profile.entries)
        REQUIRE(entry->first_address + entry->depth <= profile.addresses.count);
    VECTOR_EACH (mapping, &profile.mappings)
        REQUIRE(mapping == profile.mappings.items || mapping[-1].end <= mapping->start);
    if (profile.sample_count <= CONVERTED_SAMPLE_LIMIT)
        fuzz_import(file);
    return 0;
}
