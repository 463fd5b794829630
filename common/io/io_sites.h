/* Where the program itself read or wrote: past its language's files, streams and sockets. */
#pragma once

#include "common/locks/sites.h"

/*
 * A location. Afterwards site_of_stack() and locations_to_site() agree with it, so the finder must
 * serve nothing else.
 */
uint32_t io_site(struct site_finder *finder, uint32_t stack);
