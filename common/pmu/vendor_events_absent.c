/* Stands in for vendor_events.c in a build without libpfm4. */
#include "common/pmu/vendor_events.h"

#include <errno.h>

struct error *vendor_events_require(void)
{
    struct error *error = error_failed("this krecord was built without libpfm4, which has the "
                                       "vendors' names. Install it and build again");
    error->system_code = ENOENT;
    return error;
}

struct error *vendor_event_encode(UNUSED const char *name, UNUSED struct vendor_encoding *encoding)
{
    return vendor_events_require();
}

void vendor_events_each(UNUSED event_name_visitor *visit, UNUSED void *context)
{
}
