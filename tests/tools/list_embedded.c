/*
 * list_embedded RECORDING [SYMBOL_PATH]: prints what a recording carries, as tab-separated lines:
 *
 *     code FUNCTION BYTES BYTES_WITH_LINES
 *     target FUNCTION NAME
 *     unoptimized FUNCTION
 *     file NAME hashed|unhashed TEXT_BYTES
 */
#include "common/base/file.h"
#include "common/profile/profile.h"

#include <stdio.h>

static void print_code(const char *name, const struct code_record *code)
{
    size_t described_bytes = 0;
    for (size_t i = 0; i < code->rows.count; i++)
        described_bytes += code->rows.items[i].levels.count ? code->rows.items[i].size : 0;
    printf("code\t%s\t%zu\t%zu\n", name, code->bytes.size, described_bytes);
    for (size_t i = 0; i < code->targets.count; i++)
        printf("target\t%s\t%s\n", name, code->targets.items[i].name);
}

int main(int count, char **arguments)
{
    AUTO_VECTOR string_vector inputs = {0}, symbol_paths = {0};
    for (int i = 1; i < count; i++)
        vector_push(i == 1 ? &inputs : &symbol_paths, arguments[i]);
    const struct profile_options options = {.symbol_paths = symbol_paths};
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    AUTO_ERROR struct error *error = profile_open(&inputs, &options, &profile);
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    VECTOR_EACH (function, &profile->functions) {
        if (function->flags & FUNCTION_UNOPTIMIZED)
            printf("unoptimized\t%s\n", function->name);
        for (const struct function_part *part = function->parts; part; part = part->next)
            if (part->code)
                print_code(function->name, part->code);
    }
    VECTOR_EACH (file, &profile->files)
        if (file->path)
            printf("file\t%s\t%s\t%zu\n", path_basename(file->path),
                   file->hash.size ? "hashed" : "unhashed", file->text.size);
    return 0;
}
