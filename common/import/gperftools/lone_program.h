/* A profile that was cut, or written by hand, has no mappings. Its program's can be worked out. */
#pragma once

#include "common/import/gperftools/parser.h"

/* Adds that of the first program among the paths that fits the profile's addresses, if one does. */
void gperftools_map_lone_program(struct gperftools_profile *profile, const string_vector *paths);
