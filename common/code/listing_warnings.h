/* Says what a listing lacks or cannot vouch for, each time with the remedy. */
#pragma once

#include "common/code/listing.h"
#include "common/render/document.h"

/* `options` are those it was built with. */
void listing_warn(const struct listing *listing, const struct listing_options *options,
                  struct document *document);
