/* Runs the command under callgrind's model of a branch predictor, and stores what that counted. */
#pragma once

#include "record/session/collector.h"

struct simulation;

/* Fails if valgrind is missing, or the target is not a launched command. */
MUST_CHECK struct error *simulation_create(struct session *session, struct simulation **simulation);
/* Also removes its temporary files. */
void simulation_destroy(struct simulation *simulation);

void simulation_wrap(struct simulation *simulation, struct launch_plan *plan);
void simulation_start(struct simulation *simulation);
/* Takes in the files that callgrind has finished. */
void simulation_collect(struct simulation *simulation);
void simulation_finish(struct simulation *simulation, uint64_t time_ns);

/* NULL if it is installed. */
MUST_CHECK struct error *simulation_require_valgrind(void);
