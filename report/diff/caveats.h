/* Differences between two recordings that no interval allows for. */
#pragma once

#include "common/query/query.h"
#include "common/render/document.h"

void warn_of_unlike_recordings(const struct query *old, const struct query *new,
                               struct document *document);
