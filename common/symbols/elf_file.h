/*
 * An opened ELF image that nobody trusts. It holds no descriptor, and outlives the file's name.
 * The file may be truncated or overwritten at any moment, so its bytes are only handed out as
 * copies, and only while it still is the build that was opened. It never changes once opened, so
 * any number of threads may use it.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/vector.h"

#include <gelf.h>

struct elf_segment {
    uint64_t address;
    uint64_t memory_size; /* with .bss */
    uint64_t file_offset;
    uint64_t file_size;
    bool executable;
};

struct elf_section {
    const char *name;
    uint32_t type; /* SHT_* */
    uint64_t flags;
    uint64_t address;
    uint64_t file_offset;
    uint64_t size;
};

struct elf_file {
    const char *name; /* for messages */
    const char *arch; /* "x86_64", "aarch64", or "other" */
    bool is_64_bit;
    uint16_t type;   /* ET_* */
    bool is_program; /* it names a loader */
    uint64_t entry;
    struct bytes build_id;               /* may be empty */
    VECTOR(struct elf_segment) segments; /* PT_LOAD */
    VECTOR(struct elf_section) sections; /* by their index */
    uint64_t frame_index_address;        /* of PT_GNU_EH_FRAME; or 0 */

    /* The rest is for elf_file.c and elf_view.c. */
    struct arena arena;
    struct bytes image; /* touching it may fault */
    bool mapped;
    struct elf_extent {
        uint64_t offset;
        struct bytes bytes;
    } head, program_headers, section_headers, notes; /* as first seen */
};

/* The descriptor stays the caller's, who may close it at once. */
MUST_CHECK struct error *elf_file_open(int fd, const char *name, struct elf_file **file);
MUST_CHECK struct error *elf_file_open_path(const char *path, struct elf_file **file);
/* Copies the image. */
MUST_CHECK struct error *elf_file_from_memory(struct bytes image, const char *name,
                                              struct elf_file **file);
void elf_file_destroy(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file, elf_file_destroy)

/* The virtual address of a file offset. Where segments share a page, code wins. */
bool elf_file_address_of(const struct elf_file *file, uint64_t file_offset, uint64_t *address);
/* The segment whose memory holds the address; or NULL. */
const struct elf_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address);
/* The section of this name, if it has contents; or NULL. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

static inline bool file_is_go(const struct elf_file *file)
{
    return elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab");
}

/* A section's index; or 0. */
size_t elf_file_section_number(const struct elf_file *file, const char *name);

/* These copy all the bytes or fail. */
bool elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size);
bool elf_file_read_offset(const struct elf_file *file, uint64_t offset, void *bytes, size_t size);
/* Appends a section as it is stored. False if there is none, or it is over the limit. */
bool elf_file_read_section(const struct elf_file *file, const char *name, size_t limit_bytes,
                           struct buffer *contents);
/* Whether it still is the build that was opened. */
bool elf_file_is_intact(const struct elf_file *file);
/* If the file was deleted, frees its room on the disk. It is then no longer intact. */
void elf_file_let_go_if_deleted(const struct elf_file *file);

enum elf_part {
    ELF_PART_FRAMES = 1,  /* .eh_frame and its index, for dwarf_getcfi_elf(); and .debug_frame */
    ELF_PART_SYMBOLS = 2, /* symbol and string tables, and the dynamic relocations */
    ELF_PART_DWARF = 4,   /* what lines and inlined calls need */
    ELF_PART_SPLIT_DWARF = 8, /* the same in a .dwo or .dwp file */
};

/* A libelf handle for one thread, over a private copy in which all other sections are empty.
 * Sections that libelf could not unpack come unpacked. */
struct elf_view {
    Elf *elf;
    uint8_t *image;
    size_t size;
    uint8_t *headers; /* of the sections */
    bool is_64_bit;
    bool is_covered; /* it has pages of the file itself: see lost_pages.h */
};

/* `parts` is a set of enum elf_part. The view does not need the file afterwards. */
MUST_CHECK struct error *elf_view_init(struct elf_view *view, const struct elf_file *file,
                                       uint32_t parts);
/* Accepts a zeroed view, and one that failed. */
void elf_view_deinit(struct elf_view *view);
#define AUTO_ELF_VIEW CLEANUP(elf_view_deinit)

/* A section's contents as libelf now has them, by its index; empty for 0. */
struct bytes elf_view_section(const struct elf_view *view, size_t number);
/* Makes a section only this part of the image, for handles that are opened on that afterwards. */
void elf_view_narrow(struct elf_view *view, size_t number, struct bytes contents);
