/*
 * The addresses of a split unit's DIEs. They are kept in the program, and libdw finds them only for
 * a .dwo file that it has opened itself, at the one path that the compiler wrote down.
 */
#pragma once

#include "common/base/bytes.h"

#include <elfutils/libdw.h>

struct split_addresses {
    uint16_t version;
    uint8_t address_bytes;
    uint64_t base;          /* the unit's lowest address; or 0 */
    struct bytes info;      /* holds the DIEs */
    struct bytes addresses; /* the unit's part of .debug_addr */
    struct bytes lists;     /* and of .debug_ranges, or from DWARF 5 on .debug_rnglists.dwo */
};

typedef void range_visitor(void *context, uint64_t low, uint64_t high);
void split_ranges_each(const struct split_addresses *unit, Dwarf_Die *die, range_visitor *visit,
                       void *context);
/* The list at this offset of `lists`. */
void split_ranges_of_list(const struct split_addresses *unit, uint64_t offset, range_visitor *visit,
                          void *context);
