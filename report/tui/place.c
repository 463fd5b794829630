#include "report/tui/place.h"

#include "common/annotation/views.h"
#include "common/base/text.h"

#include <inttypes.h>

struct place place_copy(const struct place *place)
{
    struct place copy = *place;
    copy.settings = (setting_vector){0};
    copy.zoom = (string_vector){0};
    VECTOR_EACH (setting, &place->settings)
        vector_push(&copy.settings, *setting);
    VECTOR_EACH (call, &place->zoom)
        vector_push(&copy.zoom, *call);
    return copy;
}

struct place place_with_view(const struct place *place, const struct view *view)
{
    struct place next = {view, .weight_needs = place->weight_needs};
    const bool keeps_options = view_is_of_code(view) && view_is_of_code(place->view);
    VECTOR_EACH (setting, &place->settings)
        if (setting->reach == SETTING_SHARED || keeps_options)
            vector_push(&next.settings, *setting);
    return next;
}

void place_deinit(struct place *place)
{
    vector_deinit(&place->settings);
    vector_deinit(&place->zoom);
}

const struct setting *place_find(const struct place *place, const char *option)
{
    VECTOR_EACH (setting, &place->settings)
        if (string_equal(setting->option, option))
            return setting;
    return NULL;
}

bool places_have_same_settings(const struct place *a, const struct place *b)
{
    bool are_same = a->settings.count == b->settings.count;
    for (size_t i = 0; are_same && i < a->settings.count; i++) {
        const struct setting *left = &a->settings.items[i], *right = &b->settings.items[i];
        are_same = string_equal(left->option, right->option) &&
                   string_equal(left->value ?: "", right->value ?: "");
    }
    return are_same;
}

void place_unset(struct place *place, const char *option)
{
    size_t kept = 0;
    VECTOR_EACH (setting, &place->settings)
        if (!string_equal(setting->option, option))
            place->settings.items[kept++] = *setting;
    place->settings.count = kept;
}

void place_set(struct place *place, struct setting setting)
{
    place_unset(place, setting.option);
    vector_push(&place->settings, setting);
}

void place_weigh(struct place *place, const struct measure *measure, const char *name)
{
    place_set(place, (struct setting){"weight", name});
    place->weight_needs = measure->event               ? SAMPLED_WEIGHTS
                          : measure->quantity->is_time ? ALL_WEIGHTS
                                                       : AMOUNT_WEIGHTS;
}

static void take_text(struct place *place, const char *option, const char *text)
{
    if (text)
        vector_push(&place->settings, (struct setting){option, text});
}

static void take_numbers(struct place *place, const char *option, const u32_vector *numbers,
                         struct arena *arena)
{
    AUTO_BUFFER struct buffer list = {0};
    VECTOR_EACH (number, numbers)
        buffer_printf(&list, "%s%u", list.size ? "," : "", *number);
    take_text(place, option, list.size ? arena_string(arena, buffer_string(&list)) : NULL);
}

void place_take_options(struct place *place, const struct query_options *options,
                        struct arena *arena)
{
    take_numbers(place, "pid", &options->pids, arena);
    take_numbers(place, "tid", &options->tids, arena);
    take_numbers(place, "cpu", &options->cpus, arena);
    VECTOR_EACH (name, &options->comms)
        take_text(place, "comm", *name);
    VECTOR_EACH (name, &options->modules)
        take_text(place, "module", *name);
    take_text(place, "time", options->time.text);
    take_text(place, "focus", options->focus);
    take_text(place, "ignore", options->ignore);
    take_text(place, "idle", options->idle);
    take_text(place, "contended", options->contended);
    take_text(place, "event", options->event);
    take_text(place, "weight", options->weight);
    if (options->no_inline)
        vector_push(&place->settings, (struct setting){"no-inline"});
}

bool view_is_of_code(const struct view *view)
{
    return view->options == listing_view.options;
}

void place_append_settings(const struct place *place, enum setting_reach reach,
                           string_vector *words, struct arena *arena)
{
    const bool takes_weight = place->view->weights >= MAX(place->weight_needs, SAMPLED_WEIGHTS);
    VECTOR_EACH (setting, &place->settings) {
        if (setting->reach != reach || (string_equal(setting->option, "weight") && !takes_weight))
            continue;
        const bool is_rows = string_equal(setting->option, "rows");
        vector_push(words, is_rows ? "-n" : arena_format(arena, "--%s", setting->option));
        if (setting->value)
            vector_push(words, setting->value);
    }
}

void place_append_words(const struct place *place, const string_vector *more, string_vector *words,
                        struct arena *arena)
{
    const bool is_like_option = place->function && *place->function == '-';
    vector_push(words, place->view->name);
    if (place->function && !is_like_option)
        vector_push(words, place->function);
    place_append_settings(place, SETTING_OF_VIEW, words, arena);
    place_append_settings(place, SETTING_SHARED, words, arena);
    VECTOR_EACH (word, more)
        vector_push(words, *word);
    if (is_like_option) {
        vector_push(words, "--");
        vector_push(words, place->function);
    }
}

static void append_seconds(struct buffer *text, uint64_t time_ns)
{
    buffer_printf(text, "%" PRIu64 ".%09" PRIu64, time_ns / NS_PER_S, time_ns % NS_PER_S);
    while (text->data[text->size - 1] == '0')
        text->size--;
    text->size -= text->data[text->size - 1] == '.';
    buffer_append_byte(text, 's');
}

char *window_as_option(struct time_window window)
{
    AUTO_BUFFER struct buffer text = {0};
    append_seconds(&text, window.from_ns);
    buffer_append_string(&text, "..");
    if (window.to_ns != UINT64_MAX)
        append_seconds(&text, window.to_ns);
    return buffer_take_string(&text);
}
