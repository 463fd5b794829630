#include "common/io/io_sites.h"

#include "common/locks/functions.h"

/* clang-format off */
static const char native_functions[] =
    /* a statically linked C library, and its inline checks */
    "read,write,pread,pread64,pwrite,pwrite64,readv,writev,recv,recvfrom,recvmsg,send,sendto,"
    "sendmsg,fsync,fdatasync,fread,fwrite,fflush,fclose,fgets,fputs,puts,printf,fprintf,"
    "new_do_write,_IO_*,__read_*,__write_*,__pread64*,__pwrite64*,__printf*,__fprintf*,__vfprintf*,"
    "_start,"
    /* Go */
    "syscall.*,runtime/internal/*,internal/*,os.*,net.*,io.*,bufio.*,fmt.*,";
/* clang-format on */
static const char java_functions[] = "java.io.*,java.nio.*,java.net.*,sun.nio.*,jdk.internal.*,";
static const char library_modules[] = "libjava.so,libnio.so,libnet.so,libssl.so*,libcrypto.so*,";

static bool is_library(const struct profile *profile, uint32_t location)
{
    const struct function *function =
        &profile->functions.items[site_at(profile, location).function];
    if (function->language == LANGUAGE_JAVA)
        return name_is_listed(java_functions, function->name);
    return name_is_listed(library_modules, profile->modules.items[function->module].name) ||
           (function->language != LANGUAGE_PYTHON &&
            name_is_listed(native_functions, function->name));
}

/* The innermost one that is the program's own; or 0. */
static uint32_t find_caller(struct site_finder *finder, uint32_t stack)
{
    const struct profile *profile = finder->profile;
    for (; stack > STACK_DAMAGED; stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = stack_frame(profile, stack);
        for (uint32_t level = 0; level < frame->location_count; level++) {
            const uint32_t location = frame->first_location + level;
            if (site_is_own(finder, location) && !is_library(profile, location))
                return location;
        }
    }
    return 0;
}

uint32_t io_site(struct site_finder *finder, uint32_t stack)
{
    const uint32_t caller = id_map_get(&finder->by_stack, stack) ? 0 : find_caller(finder, stack);
    if (caller)
        site_finder_place(finder, stack, caller);
    return site_of_stack(finder, stack);
}
