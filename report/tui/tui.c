/* kreport tui: the browser, over a recording. */
#include "common/base/text.h"
#include "common/view/driver.h"
#include "report/tui/draw.h"
#include "report/tui/turn.h"
#include "report/views/views.h"

/* It opens all of a directory, whatever --time says, as that can be widened. */
static struct error *browse(const struct view_request *request, UNUSED struct document *document,
                            struct output *output)
{
    TRY(turn_check(request, output));
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    TRY(profile_open(&request->inputs, request->profile_options, &profile));
    CLEANUP(browser_deinit) struct browser browser;
    browser_init(&browser, request);
    if (request->inputs.count > 1 || !string_equal(request->inputs.items[0], DEFAULT_INPUT))
        printer_add_input_words(&browser.printer, "-i", &request->inputs);
    TRY(browser_set_profile(&browser, profile, NULL));
    TRY(terminal_create(&browser.terminal));
    draw_browser(&browser);
    while (!browser.is_done)
        turn_take(&browser, -1, -1, -1);
    return NULL;
}

const struct view tui_view = {
    .name = "tui",
    .summary = "browse all views, callers, source and a flame graph in the terminal",
    .weights = ALL_WEIGHTS,
    .opens_inputs = true,
    .write = browse,
};
