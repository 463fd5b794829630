#include "record/drops/batch.h"

#include <arpa/inet.h>

void drop_batch_deinit(struct drop_batch *batch)
{
    vector_deinit(&batch->drops);
    arena_deinit(&batch->texts);
}

void drop_batch_reset(struct drop_batch *batch)
{
    batch->drops.count = batch->uncounted = 0;
    batch->sent_segments = batch->packets = NOT_MEASURED;
    arena_reset(&batch->texts);
}

const char *drop_batch_endpoint(struct drop_batch *batch, struct net_address address, uint16_t port)
{
    struct in6_addr ipv6;
    memcpy(&ipv6, &address, sizeof(ipv6));
    if (IN6_IS_ADDR_UNSPECIFIED(&ipv6))
        return port ? arena_format(&batch->texts, "*:%u", port) : "";
    char text[INET6_ADDRSTRLEN] = "";
    const bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&ipv6);
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &address.words[is_ipv4 ? 3 : 0], text, sizeof(text));
    if (!port)
        return arena_string(&batch->texts, text);
    return arena_format(&batch->texts, is_ipv4 ? "%s:%u" : "[%s]:%u", text, port);
}
