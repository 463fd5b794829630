/* Differences between two recordings that no interval allows for. */
#pragma once

#include "common/profile/profile.h"
#include "common/render/document.h"

void warn_of_unlike_recordings(const struct profile *old, const struct profile *new,
                               struct document *document);
