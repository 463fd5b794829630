/* PROGRAM FILE...: gives each file to a fuzz target once. It needs neither clang nor libFuzzer. */
#include "common/base/file.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        AUTO_BUFFER struct buffer contents = {0};
        fprintf(stderr, "replaying %s\n", argv[i]);
        REQUIRE(fuzz_succeeded(file_read(argv[i], MIB, &contents)));
        /* With no room to spare, where a read past the end could hide. */
        AUTO_FREE uint8_t *exact = allocate(contents.size, 1);
        memcpy(exact, buffer_string(&contents), contents.size);
        LLVMFuzzerTestOneInput(exact, contents.size);
    }
    printf("%d inputs\n", argc - 1);
    return 0;
}
