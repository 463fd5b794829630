/* The step of building a listing that adds its code. */
#pragma once

#include "common/code/listing.h"

/* Takes a listing with its symbols, and its sites ordered by symbol and address. */
MUST_CHECK struct error *listing_add_code(struct listing *listing,
                                          const struct listing_options *options);
