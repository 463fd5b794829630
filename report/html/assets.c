#include "report/html/assets.h"

#include "common/base/embed.h"
#include "report/export/flame.h"

EMBED_TEXT(html_frame, "report/html/page.html");
EMBED_TEXT(html_style, "report/html/page.css");
EMBED_TEXT(html_data_script, "report/html/script/data.js");
EMBED_TEXT(html_format_script, "report/html/script/format.js");
EMBED_TEXT(html_address_script, "report/html/script/address.js");
EMBED_TEXT(html_stacks_script, "report/html/script/stacks.js");
EMBED_TEXT(html_measures_script, "report/html/script/measures.js");
EMBED_TEXT(html_parts_script, "report/html/script/parts.js");
EMBED_TEXT(html_table_script, "report/html/script/table.js");
EMBED_TEXT(html_charts_script, "report/html/script/charts.js");
EMBED_TEXT(html_scope_script, "report/html/script/scope.js");
EMBED_TEXT(html_timeline_script, "report/html/script/timeline.js");
EMBED_TEXT(html_picture_script, "report/html/script/picture.js");
EMBED_TEXT(html_flame_script, "report/html/script/flame.js");
EMBED_TEXT(html_overview_script, "report/html/script/overview.js");
EMBED_TEXT(html_functions_script, "report/html/script/functions.js");
EMBED_TEXT(html_processes_script, "report/html/script/processes.js");
EMBED_TEXT(html_code_script, "report/html/script/code.js");
EMBED_TEXT(html_locks_script, "report/html/script/locks.js");
EMBED_TEXT(html_waits_script, "report/html/script/waits.js");
EMBED_TEXT(html_threads_script, "report/html/script/threads.js");
EMBED_TEXT(html_heap_script, "report/html/script/heap.js");
EMBED_TEXT(html_counters_script, "report/html/script/counters.js");
EMBED_TEXT(html_gc_script, "report/html/script/gc.js");
EMBED_TEXT(html_io_script, "report/html/script/io.js");
EMBED_TEXT(html_errors_script, "report/html/script/errors.js");
EMBED_TEXT(html_system_script, "report/html/script/system.js");
EMBED_TEXT(html_views_script, "report/html/script/views.js");
EMBED_TEXT(html_tabs_script, "report/html/script/tabs.js");
EMBED_TEXT(html_main_script, "report/html/script/main.js");

/* They share one scope, and the last starts the page. */
static const char *const scripts[] = {
    name_matcher_script, html_data_script,     html_format_script,    html_address_script,
    html_stacks_script,  html_measures_script, html_parts_script,     html_table_script,
    html_charts_script,  html_scope_script,    html_timeline_script,  html_picture_script,
    html_flame_script,   html_overview_script, html_functions_script, html_processes_script,
    html_code_script,    html_locks_script,    html_waits_script,     html_threads_script,
    html_heap_script,    html_counters_script, html_gc_script,        html_io_script,
    html_errors_script,  html_system_script,   html_views_script,     html_tabs_script,
    html_main_script,
};

struct slot {
    const char *mark;
    struct bytes contents;
};

/* The slots are in the order of their marks. What is put in is not searched for marks again. */
static void fill(struct buffer *html, const char *frame, const struct slot *slots, size_t count)
{
    for (const struct slot *slot = slots; slot < slots + count; slot++) {
        const char *mark = strstr(frame, slot->mark);
        buffer_append(html, frame, (size_t)(mark - frame));
        buffer_append(html, slot->contents.data, slot->contents.size);
        frame = mark + strlen(slot->mark);
    }
    buffer_append_string(html, frame);
}

void assets_append_page(struct buffer *html, struct bytes title, struct bytes data,
                        struct bytes templates)
{
    AUTO_BUFFER struct buffer script = {0};
    for (size_t i = 0; i < ARRAY_COUNT(scripts); i++)
        buffer_append_string(&script, scripts[i]);
    const struct slot slots[] = {
        {"@TITLE@", title},
        {"@STYLE@", {(const uint8_t *)html_style, strlen(html_style)}},
        {"@TEMPLATES@", templates},
        {"@DATA@", data},
        {"@SCRIPT@", buffer_bytes(&script)},
    };
    fill(html, html_frame, slots, ARRAY_COUNT(slots));
}
