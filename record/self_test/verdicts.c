#include "record/self_test/verdicts.h"

#include "common/base/memory.h"
#include "common/base/text.h"

#include <math.h>
#include <stdio.h>

static void print_line(const char *verdict, const char *capability, const char *detail)
{
    AUTO_BUFFER struct buffer printable = {0};
    text_append_printable(&printable, detail);
    printf("%-4s  %-13s %s\n", verdict, capability, buffer_string(&printable));
    fflush(stdout);
}

void verdict_judge(struct self_test *test, struct judged_figure figure)
{
    const bool passes = figure.value >= figure.low && figure.value <= figure.high;
    ++*(passes ? &test->passed : &test->failed);
    AUTO_FREE char *value = isnan(figure.value)
                                ? string_copy("no figure")
                                : string_format("%.2f%s", figure.value, figure.unit);
    AUTO_FREE char *detail = string_format("%s: %s (expected %.2f to %.2f)", figure.what, value,
                                           figure.low, figure.high);
    print_line(passes ? "pass" : "FAIL", figure.capability, detail);
}

void verdict_skip(struct self_test *test, const char *capability, const char *cause)
{
    test->skipped++;
    print_line("skip", capability, cause);
}

bool verdict_on_error(struct self_test *test, const char *capability, struct error *error)
{
    if (!error)
        return false;
    if (error->kind == ERROR_NO_DATA) {
        verdict_skip(test, capability, error->message);
    } else {
        test->failed++;
        print_line("FAIL", capability, error->message);
    }
    error_destroy(error);
    return true;
}
