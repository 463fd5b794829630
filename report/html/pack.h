/*
 * Tables as compact JSON for the page's script, which script/data.js unpacks. Unlike the JSON of
 * the other views it spells each text and each key once, and keeps headings and types, so that the
 * page can show any table as the terminal does.
 *
 *     {"root": TABLE, "texts": [TEXT...], "short": {"INDEX": TEXT...}}
 *     TABLE is [[[key, heading, type]...], [cell...]...]
 *
 * A text cell is an index into "texts". "short" has the function names that are too long to show.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/render/table.h"

void pack_append_json(struct buffer *json, const struct table *root);
