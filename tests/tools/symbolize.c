/*
 * symbolize FILE STEP: for every STEP-th byte of each named function, prints the address, the
 * function, and a function and FILE:LINE for each level of inlining, separated by tabs.
 */
#include "common/symbols/lines.h"
#include "common/symbols/symbol_names.h"

#include <inttypes.h>
#include <stdio.h>

static void print_address(struct line_reader *reader, const char *name, uint64_t address)
{
    const struct source_place place =
        reader ? line_reader_at(reader, address) : (struct source_place){0};
    printf("0x%" PRIx64 "\t%s", address, name);
    for (size_t i = 0; i < place.level_count; i++) {
        const struct source_level *level = &place.levels[i];
        printf("\t%s\t%s:%" PRIu32, i + 1 < place.level_count ? level->function.name : name,
               level->file ? level->file : "", level->line);
    }
    putchar('\n');
}

int main(int count, char **arguments)
{
    const uint64_t step = count == 3 ? strtoull(arguments[2], NULL, 10) : 0;
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    AUTO_ERROR struct error *error =
        step ? elf_file_open_path(arguments[1], &file) : error_usage("usage: symbolize FILE STEP");
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    AUTO_FREE char *path = realpath(arguments[1], NULL);
    struct search_places places = {0};
    CLEANUP(binary_destroyp)
    struct binary *binary = binary_create(
        &places, &(struct file_request){.path = path, .binary = file, .access = OWN_FILES});
    CLEANUP(line_reader_destroyp) struct line_reader *reader = line_reader_create(binary);
    VECTOR_EACH (symbol, &binary_functions(binary)->symbols) {
        const uint64_t size = binary_function_at(binary, symbol->start).size;
        AUTO_FREE char *name = symbol_name(binary_functions(binary), symbol);
        for (uint64_t offset = 0; offset < size; offset += step)
            print_address(reader, name, symbol->start + offset);
    }
    return 0;
}
