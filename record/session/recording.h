/* One recording, from the options to the finished file. */
#pragma once

#include "record/session/collectors.h"
#include "record/session/options.h"

#define EXIT_RECORDER_FAILED 125

/* Prints its own messages, and returns krecord's exit status. */
int recording_run(const struct record_options *given, collector_list *collectors);
