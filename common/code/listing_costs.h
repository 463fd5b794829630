/* The step of building a listing that charges what was measured to its parts. */
#pragma once

#include "common/code/listing.h"

void listing_add_costs(struct listing *listing);
