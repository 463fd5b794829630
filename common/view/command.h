/*
 * The words with which a shell puts a query again, for commands that are shown to people. Each
 * word that is appended has a space before it.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/query/query.h"

/* Nothing if the value is NULL. With an empty option, the value is an operand. */
void command_append_option(struct buffer *command, const char *option, const char *value);
/* Like "--pid 1,2"; nothing if there are none. */
void command_append_numbers(struct buffer *command, const char *option, const u32_vector *numbers);
/* -i and --symbols. The default input is named only with `always`. */
void command_append_inputs(struct buffer *command, const struct profile *profile, bool always);
void command_append_time(struct buffer *command, const struct query *query);
/* All but --pid, --tid and --time. */
void command_append_other_filters(struct buffer *command, const struct query_options *options);
void command_append_filters(struct buffer *command, const struct query *query);
