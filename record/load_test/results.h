/* What fio and iperf3 have measured, from their output. The texts are in the arena. */
#pragma once

#include "common/base/error.h"
#include "common/format/network_records.h"

/* Each fills the tool and the measurements of a record that has its `test` already. */
MUST_CHECK struct error *parse_fio(const char *output, struct arena *arena,
                                   struct load_test_record *result);
/* This one also gives the peer's address. An error has iperf3's own words. */
MUST_CHECK struct error *parse_iperf(const char *output, struct arena *arena,
                                     struct load_test_record *result);
