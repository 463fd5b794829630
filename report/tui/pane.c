#include "report/tui/pane.h"

#include "common/base/interner.h"
#include "report/tui/flame.h"

#include <ctype.h>

#define FIRST_SCREEN_LINES 18
#define SCROLL_MARGIN 2

void pane_deinit(struct pane *pane)
{
    place_deinit(&pane->place);
    sheet_destroy(pane->sheet);
    id_map_deinit(&pane->folds);
    *pane = (struct pane){0};
}

size_t pane_item_count(const struct pane *pane)
{
    return pane->sheet->boxes.count ?: pane->sheet->shown.count;
}

const struct sheet_line *pane_line(const struct pane *pane)
{
    const struct sheet *sheet = pane->sheet;
    if (pane_is_flame(pane) || !sheet->shown.count)
        return NULL;
    return &sheet->lines.items[sheet->shown.items[pane->cursor]];
}

struct line_topic pane_topic(const struct pane *pane)
{
    if (pane_line(pane))
        return pane_line(pane)->topic;
    if (!pane->cursor)
        return (struct line_topic){0};
    const struct flame_box *box = &pane->sheet->boxes.items[pane->cursor];
    return (struct line_topic){box->function, box->module};
}

static uint64_t hash_with(uint64_t hash, const char *text)
{
    return text ? hash_number(hash + hash_bytes(text, strlen(text))) : hash;
}

/* For each line, or else each box: a hash of what it is about and of the calls above it; or 0. */
static uint64_t *list_identities(const struct sheet *sheet)
{
    uint64_t *identities = NEW_ARRAY(uint64_t, sheet->boxes.count ?: sheet->lines.count);
    for (size_t i = 0; i < sheet->boxes.count; i++) {
        const struct flame_box *box = &sheet->boxes.items[i];
        identities[i] = hash_with(identities[box->parent], box->function);
    }
    AUTO_VECTOR u64_vector path = {0};
    for (size_t i = 0; !sheet->boxes.count && i < sheet->lines.count; i++) {
        const struct sheet_line *line = &sheet->lines.items[i];
        const struct line_topic *topic = &line->topic;
        vector_resize(&path, (size_t)line->depth + 1);
        const uint64_t hash = line->depth ? path.items[line->depth - 1]
                                          : hash_number(topic->tid ?: topic->pid) + topic->line;
        identities[i] = hash_with(hash_with(hash_with(hash, topic->function), topic->module),
                                  topic->only.value);
        path.items[line->depth] = line->depth ? identities[i] : 0;
    }
    return identities;
}

/* The index of an item's line or box. */
static size_t index_of(const struct pane *pane, size_t item)
{
    return pane_is_flame(pane) ? item : pane->sheet->shown.items[item];
}

/* The item of a line, or of the fold that hides it. */
static size_t item_of(const struct pane *pane, size_t line)
{
    size_t item = 0;
    while (item + 1 < pane->sheet->shown.count && pane->sheet->shown.items[item + 1] <= line)
        item++;
    return item;
}

static size_t first_of_interest(const struct pane *pane)
{
    for (size_t item = 0; !pane_is_flame(pane) && item < pane_item_count(pane); item++) {
        const struct sheet_line *line = &pane->sheet->lines.items[index_of(pane, item)];
        if (line->choice || (item < FIRST_SCREEN_LINES && (line->headings || line->depth)))
            return item;
    }
    return 0;
}

static size_t distance(size_t a, size_t b)
{
    return MAX(a, b) - MIN(a, b);
}

void pane_set_sheet(struct pane *pane, struct sheet *sheet)
{
    uint64_t followed = 0;
    if (pane->has_moved && pane_item_count(pane)) {
        AUTO_FREE uint64_t *earlier = list_identities(pane->sheet);
        followed = earlier[index_of(pane, pane->cursor)];
    }
    sheet_destroy(pane->sheet);
    pane->sheet = sheet;
    pane->is_stale = false;
    AUTO_FREE uint64_t *identities = list_identities(sheet);
    for (size_t i = 0; pane->folds.count && !pane_is_flame(pane) && i < sheet->lines.count; i++)
        sheet->lines.items[i].is_folded =
            sheet_line_has_children(sheet, i) && id_map_get(&pane->folds, identities[i]);
    sheet_apply_folds(sheet);

    const size_t count = pane_item_count(pane);
    size_t nearest = SIZE_MAX;
    for (size_t item = 0; followed && item < count; item++)
        if (identities[index_of(pane, item)] == followed &&
            distance(item, pane->cursor) < distance(nearest, pane->cursor))
            nearest = item;
    pane->cursor = !pane->has_moved      ? first_of_interest(pane)
                   : nearest != SIZE_MAX ? nearest
                                         : MIN(pane->cursor, MAX(count, 1) - 1);
}

void pane_move_to(struct pane *pane, size_t item)
{
    pane->cursor = MIN(item, MAX(pane_item_count(pane), 1) - 1);
    pane->has_moved = true;
}

static size_t add_clamped(size_t from, ptrdiff_t count)
{
    return count < 0 ? from - MIN(from, (size_t)-count) : from + (size_t)count;
}

void pane_move_by(struct pane *pane, ptrdiff_t count, bool scrolls)
{
    const struct sheet *sheet = pane->sheet;
    if (!pane_is_flame(pane)) {
        pane_move_to(pane, add_clamped(pane->cursor, count));
        pane->top = scrolls ? add_clamped(pane->top, count) : pane->top;
        return;
    }
    for (; count > 0; count--)
        pane_move_to(pane, flame_box_under(sheet, pane->cursor));
    for (; count < 0; count++)
        pane_move_to(pane, sheet->boxes.items[pane->cursor].parent);
}

/* The first row may be covered by a table's headings, so the cursor keeps off it. */
void pane_reveal_cursor(struct pane *pane, size_t rows)
{
    const struct sheet *sheet = pane->sheet;
    const size_t row = pane_is_flame(pane) ? sheet->boxes.items[pane->cursor].depth : pane->cursor;
    const size_t margin = MIN(SCROLL_MARGIN, (MAX(rows, 1) - 1) / 2);
    pane->top = MIN(pane->top, row - MIN(row, margin));
    if (row + margin >= pane->top + rows)
        pane->top = MIN(row + margin + 1 - rows, row);
    if (!pane_is_flame(pane))
        pane->top = MIN(pane->top, sheet->shown.count - MIN(sheet->shown.count, rows));
}

static bool is_hot(const char *text)
{
    for (enum style style; (text = strchr(text, '\033')) && screen_read_style(&text, &style);)
        if (style == STYLE_HOT || style == STYLE_WARM)
            return true;
    return false;
}

bool pane_find_hot(struct pane *pane)
{
    const size_t count = pane->sheet->shown.count;
    for (size_t step = 1; !pane_is_flame(pane) && step <= count; step++) {
        const size_t item = (pane->cursor + step) % count;
        if (is_hot(pane->sheet->lines.items[index_of(pane, item)].text)) {
            pane_move_to(pane, item);
            return true;
        }
    }
    return false;
}

const char *search_in(const char *text, const char *words)
{
    if (!text || !words)
        return NULL;
    for (const char *letter = words; *letter; letter++)
        if (isupper((unsigned char)*letter))
            return strstr(text, words);
    return strcasestr(text, words);
}

/* A name that was shortened is found by all of it. */
static bool has_words(const struct pane *pane, size_t index, const char *words)
{
    if (pane_is_flame(pane))
        return search_in(pane->sheet->boxes.items[index].function, words);
    const struct sheet_line *line = &pane->sheet->lines.items[index];
    AUTO_BUFFER struct buffer plain = {0};
    sheet_append_plain(&plain, line->text);
    return search_in(buffer_string(&plain), words) || search_in(line->topic.function, words);
}

/* Takes the folds of the lines over, and puts the cursor on that line. */
static void refold(struct pane *pane, size_t line)
{
    AUTO_FREE uint64_t *identities = list_identities(pane->sheet);
    id_map_clear(&pane->folds);
    for (size_t i = 0; i < pane->sheet->lines.count; i++)
        if (pane->sheet->lines.items[i].is_folded)
            id_map_set(&pane->folds, identities[i], 1);
    sheet_apply_folds(pane->sheet);
    pane_move_to(pane, item_of(pane, line));
}

static void uncover(struct pane *pane, size_t line)
{
    struct sheet_line *lines = pane->sheet->lines.items;
    uint32_t depth = lines[line].depth;
    for (size_t above = line; depth > 1 && above-- > 0;) {
        if (lines[above].depth < depth) {
            depth = lines[above].depth;
            lines[above].is_folded = false;
        }
    }
    refold(pane, line);
}

bool pane_search(struct pane *pane, const char *words, bool backwards)
{
    const size_t count = pane->sheet->boxes.count ?: pane->sheet->lines.count;
    for (size_t step = 1; step <= count; step++) {
        const size_t index =
            (index_of(pane, pane->cursor) + (backwards ? count - step : step)) % count;
        if (!has_words(pane, index, words))
            continue;
        if (pane_is_flame(pane))
            pane_move_to(pane, index);
        else
            uncover(pane, index);
        return true;
    }
    return false;
}

bool pane_toggle_fold(struct pane *pane)
{
    if (!pane_line(pane) || !sheet_line_has_children(pane->sheet, index_of(pane, pane->cursor)))
        return false;
    const size_t line = index_of(pane, pane->cursor);
    pane->sheet->lines.items[line].is_folded ^= true;
    refold(pane, line);
    return true;
}

bool pane_fold_all(struct pane *pane, bool folded)
{
    bool has_any = false;
    for (size_t i = 0; i < pane->sheet->lines.count; i++) {
        const bool has_children = sheet_line_has_children(pane->sheet, i);
        pane->sheet->lines.items[i].is_folded = folded && has_children;
        has_any |= has_children;
    }
    if (has_any)
        refold(pane, index_of(pane, pane->cursor));
    return has_any;
}
