/* The vdso has no file, but every 64-bit process has the same one as we do. */
#pragma once

#include "common/symbols/elf_file.h"

MUST_CHECK struct error *own_vdso_open(struct elf_file **file);
