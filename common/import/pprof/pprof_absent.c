/* Stands in for the importer in a build without protobuf-c. Profiles are recognised, and refused.
 */
#include "common/import/pprof/pprof.h"
#include "common/import/pprof/wire.h"

static struct error *refuse(UNUSED struct conversion *conversion)
{
    return error_failed("this is a pprof profile, and this program was built without protobuf-c. "
                        "Build it with that library and protoc-c installed");
}

const struct import_format pprof_format = {"pprof", EMBED_CODE, pprof_recognise, refuse};
