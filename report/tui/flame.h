/* The flame graph as cells. It hangs from its root, and a call narrower than a cell is left out. */
#pragma once

#include "report/tui/sheet.h"

/* Writes the title, and gives the sheet its boxes. The zoom is followed as far as it still leads.
 */
MUST_CHECK struct error *flame_lay_out(struct sheet_writer *writer, const struct query *query,
                                       const string_vector *zoom);

/* Each gives the box that lies that way, or else the same one. */
size_t flame_box_beside(const struct sheet *sheet, size_t box, bool rightwards);
size_t flame_box_under(const struct sheet *sheet, size_t box);
