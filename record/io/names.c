#include "record/io/names.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define KERNEL_MINOR_BITS 20

static const char *name_path(const struct io_description *description, struct arena *arena)
{
    const char *names = description->name;
    const size_t end = MIN(description->path.name_bytes, sizeof(description->name));
    const size_t first_bytes = strnlen(names, end);
    if (!description->path.is_whole && first_bytes + 1 >= end) /* it is in no directory */
        return arena_copy(arena, names, first_bytes);
    AUTO_BUFFER struct buffer path = {0};
    buffer_append_string(&path, !description->path.is_whole ? "..." : end ? "" : "/");
    walked_path_join((struct bytes){(const uint8_t *)names, end}, &path);
    return arena_string(arena, buffer_string(&path));
}

static const char *name_address(uint16_t family, const struct io_address *address,
                                struct arena *arena)
{
    static const uint8_t mapped_prefix[12] = {[10] = 0xff, 0xff};
    const bool is_mapped = family == AF_INET6 && !memcmp(address->bytes, mapped_prefix, 12);
    const bool is_short = family == AF_INET || is_mapped;
    char host[INET6_ADDRSTRLEN];
    inet_ntop(is_short ? AF_INET : AF_INET6, address->bytes + (is_mapped ? 12 : 0), host,
              sizeof(host));
    return arena_format(arena, is_short ? "%s:%u" : "[%s]:%u", host, ntohs(address->port));
}

/* An abstract name begins with a NUL, and may hold more. */
static const char *name_unix_socket(const struct io_description *description, struct arena *arena)
{
    const size_t size = MIN(description->path.name_bytes, IO_NAME_BYTES);
    char *name = arena_copy(arena, description->name, size);
    for (size_t i = 0; i < size && !description->name[0]; i++)
        name[i] = (char)(name[i] ?: '@');
    return name;
}

static struct io_target_record name_socket(const struct io_description *description,
                                           struct arena *arena)
{
    const uint16_t family = description->family;
    if (family != AF_INET && family != AF_INET6)
        return (struct io_target_record){
            .kind = family == AF_UNIX ? IO_TARGET_UNIX : IO_TARGET_SOCKET,
            .name = description->path.name_bytes ? name_unix_socket(description, arena)
                                                 : arena_format(arena, "socket:[%" PRIu64 "]",
                                                                (uint64_t)description->inode)};
    const char *local = name_address(family, &description->local, arena);
    return (struct io_target_record){.kind = description->type == SOCK_STREAM  ? IO_TARGET_TCP
                                             : description->type == SOCK_DGRAM ? IO_TARGET_UDP
                                                                               : IO_TARGET_SOCKET,
                                     .name = description->peer.port
                                                 ? name_address(family, &description->peer, arena)
                                                 : arena_format(arena, "any peer of %s", local),
                                     .local = local};
}

struct io_target_record io_name_target(const struct io_description *description,
                                       struct arena *arena)
{
    const mode_t mode = description->mode;
    if (!mode)
        return (struct io_target_record){
            .kind = IO_TARGET_DISK,
            .name =
                arena_copy(arena, description->name, strnlen(description->name, IO_NAME_BYTES))};
    if (S_ISSOCK(mode))
        return name_socket(description, arena);
    if (description->file_system == PIPEFS_MAGIC)
        return (struct io_target_record){
            .kind = IO_TARGET_PIPE,
            .name = arena_format(arena, "pipe:[%" PRIu64 "]", (uint64_t)description->inode)};
    struct io_target_record target = {.name = name_path(description, arena)};
    if (S_ISFIFO(mode)) {
        target.kind = IO_TARGET_PIPE;
    } else if (S_ISCHR(mode) || S_ISBLK(mode)) {
        target.kind = IO_TARGET_DEVICE;
    } else if ((S_ISREG(mode) || S_ISDIR(mode)) &&
               description->file_system != ANON_INODE_FS_MAGIC) {
        target.kind = IO_TARGET_FILE;
        target.device = makedev(description->device >> KERNEL_MINOR_BITS,
                                description->device & ((1U << KERNEL_MINOR_BITS) - 1));
    }
    return target;
}

/* Up to its last separator, and a star. */
static const char *fold(const char *name, int separator, struct arena *arena)
{
    const char *last = strrchr(name, separator);
    return last ? arena_format(arena, "%.*s*", (int)(last - name + 1), name) : name;
}

static unsigned long port_of(const char *address)
{
    const char *colon = strrchr(address, ':');
    return colon ? strtoul(colon + 1, NULL, 10) : 0;
}

/* Of a connection's two ports, the higher is taken for the one that the kernel chose. */
struct io_target_record io_fold_target(struct io_target_record target, struct arena *arena)
{
    if (!target.local)
        target.name = fold(target.name, strchr(target.name, '/') ? '/' : ':', arena);
    else if (port_of(target.name) >= port_of(target.local))
        target.name = fold(target.name, ':', arena);
    if (target.local && port_of(target.name) && port_of(target.name) < port_of(target.local))
        target.local = fold(target.local, ':', arena);
    return target;
}
