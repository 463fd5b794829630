/* Opens a profile for one --time: of a long recording's files, only those that can matter. */
#pragma once

#include "common/profile/profile.h"
#include "common/query/time_range.h"

/* As profile_open(). Where the names show that no file lies in the range, there is no data. */
MUST_CHECK struct error *profile_open_for(const string_vector *paths,
                                          const struct profile_options *options,
                                          const struct time_range *range, struct profile **profile);
