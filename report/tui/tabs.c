#include "report/tui/tabs.h"

#include "report/views/views.h"

void tabs_init(struct tabs *tabs, const struct tool *tool)
{
    *tabs = (struct tabs){.filters.view = &hotspots_view};
    for (size_t i = 0; i < tool->view_count; i++) {
        const struct view *view = tool->views[i];
        const bool needs_operands = view->operands && *view->operands != '[';
        if ((view->build && !needs_operands) || view == &tree_view)
            vector_push(&tabs->list, (struct tab){view, .has_data = view == &summary_view});
        if (view == &tree_view)
            vector_push(&tabs->list, (struct tab){&flamegraph_view});
    }
}

static void outdate(struct tabs *tabs)
{
    tabs->scouted = NULL;
    VECTOR_EACH (tab, &tabs->list) {
        sheet_destroy(TAKE(tab->ready));
        tab->is_checked = tab->has_data;
    }
}

void tabs_forget_profile(struct tabs *tabs)
{
    sheet_destroy(scout_finish(&tabs->scout));
    outdate(tabs);
}

void tabs_deinit(struct tabs *tabs)
{
    tabs_forget_profile(tabs);
    vector_deinit(&tabs->list);
    place_deinit(&tabs->filters);
}

void tabs_follow(struct tabs *tabs, const struct place *place, size_t width)
{
    struct place filters = place_with_view(place, &hotspots_view);
    if (width != tabs->width || !places_have_same_settings(&filters, &tabs->filters))
        outdate(tabs);
    place_deinit(&tabs->filters);
    tabs->filters = filters;
    tabs->width = width;
}

static void store(struct tab *tab, struct sheet *sheet)
{
    sheet_destroy(tab->ready);
    tab->ready = sheet;
    tab->has_data |= !sheet->lacks_data;
    tab->is_checked = true;
}

static struct tab *next_to_scout(const struct tabs *tabs, bool keeps_ready)
{
    VECTOR_EACH (tab, &tabs->list)
        if (!tab->is_checked)
            return tab;
    VECTOR_EACH (tab, &tabs->list)
        if (keeps_ready && tab->has_data && !tab->ready)
            return tab;
    return NULL;
}

bool tabs_scout(struct tabs *tabs, const struct printer *printer, bool keeps_ready)
{
    bool has_news = false;
    if (scout_is_done(&tabs->scout)) {
        struct sheet *sheet = scout_finish(&tabs->scout);
        has_news = tabs->scouted && !tabs->scouted->has_data && !sheet->lacks_data;
        if (tabs->scouted)
            store(tabs->scouted, sheet);
        else
            sheet_destroy(sheet);
    }
    struct tab *next = tabs->scout.is_busy ? NULL : next_to_scout(tabs, keeps_ready);
    if (next && scout_start(&tabs->scout, printer, place_with_view(&tabs->filters, next->view),
                            tabs->width))
        tabs->scouted = next;
    return has_news;
}

bool tabs_check(struct tabs *tabs, struct tab *tab, struct printer *printer)
{
    CLEANUP(place_deinit) struct place place = place_with_view(&tabs->filters, tab->view);
    if (!tab->is_checked)
        store(tab, printer_print(printer, &place, tabs->width));
    return tab->has_data;
}

struct sheet *tabs_take(struct tabs *tabs, const struct place *place)
{
    if (place->function || place->sort_heading || place->zoom.count ||
        !places_have_same_settings(place, &tabs->filters))
        return NULL;
    VECTOR_EACH (tab, &tabs->list) {
        if (tab->view != place->view)
            continue;
        if (!tab->ready && tab == tabs->scouted && tabs->scout.is_busy)
            store(tab, scout_finish(&tabs->scout));
        return TAKE(tab->ready);
    }
    return NULL;
}
