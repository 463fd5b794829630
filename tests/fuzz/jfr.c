/* Input: a Flight Recorder file; or, if it is text, a JVM's histogram of classes. */
#include "record/java/histogram.h"
#include "record/java/jfr/allocations.h"
#include "tests/fuzz/support/fuzz.h"

static uint32_t touch_stack(UNUSED void *context, const struct symbol_level *levels, size_t count,
                            UNUSED bool is_whole)
{
    for (size_t i = 0; i < count; i++) {
        REQUIRE(*levels[i].function);
        fuzz_touch_string(levels[i].function);
        fuzz_touch_string(levels[i].file ?: "");
    }
    return (uint32_t)count;
}

static void touch_allocation(UNUSED void *context, const struct java_allocation *allocation)
{
    REQUIRE(allocation->object_bytes && allocation->weight_bytes >= allocation->object_bytes);
    fuzz_touch_string(allocation->class_name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t latest_ns = 0;
    fuzz_succeeded(
        jfr_read_allocations((struct bytes){data, size}, &latest_ns,
                             &(struct allocation_sink){NULL, touch_stack, touch_allocation}));
    AUTO_FREE char *text = string_copy_bytes((const char *)data, size);
    CLEANUP(class_histogram_deinit) struct class_histogram histogram = {0};
    class_histogram_parse(&histogram, text);
    REQUIRE(histogram.totals.count == histogram.names.keys.count);
    return 0;
}
