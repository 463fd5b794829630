/* Prints the version of its C library, and then each library that it has loaded. */
#include <gnu/libc-version.h>
#include <link.h>
#include <stdio.h>

static int print_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    (void)context;
    puts(library->dlpi_name);
    return 0;
}

int main(void)
{
    printf("glibc %s\n", gnu_get_libc_version());
    return dl_iterate_phdr(print_library, NULL);
}
