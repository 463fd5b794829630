#include "record/drops/proc_net.h"

#include "common/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

static const char *next_word(const char *word)
{
    word += strcspn(word, " \t\n");
    return word + strspn(word, " \t");
}

static uint64_t number_at(const char *word)
{
    return isdigit((unsigned char)*word) ? strtoull(word, NULL, 10) : NOT_MEASURED;
}

static bool word_is(const char *word, const char *name)
{
    return string_starts_with(word, name) && strcspn(word, " \t\n") == strlen(name);
}

/* A line of names, like "Udp: NoPorts InErrors", is followed by one of their values. */
static uint64_t find_in_table(const char *names, const char *values, const char *name)
{
    for (; *names && *names != '\n'; names = next_word(names), values = next_word(values))
        if (word_is(names, name))
            return number_at(values);
    return NOT_MEASURED;
}

uint64_t parse_net_counter(const char *text, const char *name)
{
    uint64_t value = NOT_MEASURED;
    for (const char *line = text, *next; *line && value == NOT_MEASURED; line = next) {
        const size_t group_size = strcspn(line, ": \t\n");
        next = strchrnul(line, '\n');
        next += *next != 0;
        if (line[group_size] != ':' && word_is(line, name))
            value = number_at(next_word(line));
        else if (line[group_size] == ':' && strncmp(line, name, group_size) == 0 &&
                 strncmp(line, next, group_size + 1) == 0)
            value = find_in_table(line, next, name + group_size);
    }
    return value;
}

/* The kernel prints each word as it lies in memory. */
static bool parse_address(const char *digits, struct net_address *address)
{
    __u32 *words = address->words;
    *address = (struct net_address){0};
    if (strlen(digits) == 32)
        return sscanf(digits, "%8x%8x%8x%8x", &words[0], &words[1], &words[2], &words[3]) == 4;
    if (strlen(digits) != 8 || sscanf(digits, "%8x", &words[3]) != 1)
        return false;
    words[2] = words[3] ? htonl(0xffff) : 0;
    return true;
}

bool parse_udp_socket(const char *line, struct udp_socket *socket)
{
    char local[33], peer[33];
    return sscanf(line,
                  "%*u: %32[0-9A-F]:%4" SCNx16 " %32[0-9A-F]:%4" SCNx16
                  " %*s %*s %*s %*s %*s %*s %" SCNu64 " %*s %*s %" SCNu64,
                  local, &socket->local_port, peer, &socket->peer_port, &socket->inode,
                  &socket->drops) == 6 &&
           parse_address(local, &socket->local) && parse_address(peer, &socket->peer);
}

bool parse_device_counts(const char *line, struct device_counts *device)
{
    uint64_t *counts = device->counts;
    return sscanf(line,
                  " %15[^: \n]: %*u %*u %" SCNu64 " %" SCNu64 " %" SCNu64
                  " %*u %*u %*u %*u %*u %" SCNu64 " %" SCNu64,
                  device->name, &counts[DEVICE_RECEIVE_ERRORS], &counts[DEVICE_RECEIVE_DROPS],
                  &counts[DEVICE_RECEIVE_OVERRUNS], &counts[DEVICE_SEND_ERRORS],
                  &counts[DEVICE_SEND_DROPS]) == 1 + DEVICE_COUNT_KINDS;
}
