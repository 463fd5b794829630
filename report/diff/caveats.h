/* Differences between two recordings that no interval allows for. */
#pragma once

#include "common/view/runs.h"

void warn_of_unlike_recordings(const struct runs *old, const struct runs *new,
                               struct document *document);
