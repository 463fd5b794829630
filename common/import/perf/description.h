/* What the recording says of the run as a whole, from the survey: header, events and warnings. */
#pragma once

#include "common/format/records.h"
#include "common/import/conversion/conversion.h"
#include "common/import/perf/survey.h"

/* It points into the survey. */
struct header_record perf_header(struct perf_survey *survey);
/* Names the events, adds them to the recording, and fills in their `recorded_as`. */
void perf_define_events(struct perf_survey *survey, struct builder *builder);
/* After that: says what the file holds that is left out, and what it lacks. */
void perf_note_omissions(const struct perf_survey *survey, struct conversion *conversion);

bool file_event_is_clock(const struct file_event *event);
