/* Builds a text file into the program. The object must depend on it; see scripts/make/assets.mk. */
#pragma once

/* Defines `const char name[]`, ending with a NUL. The path is from the top of the tree. */
#define EMBED_TEXT(name, path)               \
    __asm__(".pushsection .rodata\n"         \
            ".globl " #name "\n" #name ":\n" \
            ".incbin \"" path "\"\n"         \
            ".byte 0\n"                      \
            ".popsection");                  \
    extern const char name[]
