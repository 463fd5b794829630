/*
 * A second client of the injected runtime, which exists to test that: it counts the calls of
 * malloc() for TALLIED_BYTES, by stack. It uses nothing of locks.
 */
#pragma once

#include "record/runtime/preload/channel.h"

#define TALLIED_BYTES 4321
#define TALLY_LAYOUT CHANNEL_LAYOUT("KRECORD_TALLY", struct channel_header, struct tally_slot)

struct tally_page {
    uint32_t calls[STACK_WORD_LIMIT]; /* by the stack's number in the page */
    struct page_stacks stacks;
};

struct tally_slot {
    struct channel_slot channel;
    struct tally_page pages[2];
};
