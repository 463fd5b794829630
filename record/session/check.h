/* krecord --check: what this machine and user can record, and how to get the rest. */
#pragma once

#include "record/session/collectors.h"

void check_print(const collector_list *collectors);
