/* `krecord --load-test`: measures what disks and links can do, into a recording. */
#pragma once

#include "record/session/options.h"

/* What was measured before a failure or an interruption is kept. */
MUST_CHECK struct error *load_test_run(const struct record_options *options);
