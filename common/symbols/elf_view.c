#include "common/base/lost_pages.h"
#include "common/base/text.h"
#include "common/symbols/elf_file.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define COPY_LIMIT_BYTES (16 * MIB)

/* Not .gnu_debugaltlink: libdw would open the file that it names, and check nothing. */
static const struct {
    const char *name; /* of a DWARF section: without ".debug" and ".dwo" */
    enum elf_part part;
} named_parts[] = {
    {".eh_frame", ELF_PART_FRAMES},   {".eh_frame_hdr", ELF_PART_FRAMES},
    {"_frame", ELF_PART_FRAMES},      {"_info", ELF_PART_DWARF},
    {"_abbrev", ELF_PART_DWARF},      {"_line", ELF_PART_DWARF},
    {"_line_str", ELF_PART_DWARF},    {"_str", ELF_PART_DWARF},
    {"_str_offsets", ELF_PART_DWARF}, {"_addr", ELF_PART_DWARF},
    {"_ranges", ELF_PART_DWARF},      {"_rnglists", ELF_PART_DWARF},
    {"_types", ELF_PART_DWARF},
};

static bool is_wanted(const struct elf_section *section, uint32_t parts)
{
    if (section->type == SHT_SYMTAB || section->type == SHT_DYNSYM ||
        section->type == SHT_GNU_versym)
        return parts & ELF_PART_SYMBOLS;
    if (section->type == SHT_RELA)
        return (parts & ELF_PART_SYMBOLS) && (section->flags & SHF_ALLOC);
    if (section->type == SHT_STRTAB) /* any but these two may hold the sections' names */
        return (parts & ELF_PART_SYMBOLS) ||
               !(string_equal(section->name, ".strtab") || string_equal(section->name, ".dynstr"));
    const char *name = section->name;
    if (string_starts_with(name, ".debug_") || string_starts_with(name, ".zdebug_"))
        name = strchr(name, '_');
    for (size_t i = 0; i < ARRAY_COUNT(named_parts); i++)
        if (string_equal(name, named_parts[i].name))
            return parts & named_parts[i].part;
    return false;
}

static bool fill(struct elf_view *view, const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return offset <= view->size && elf_file_read_offset(file, offset, view->image + offset, size);
}

static void restore(struct elf_view *view, const struct elf_extent *extent)
{
    if (extent->bytes.size)
        memcpy(view->image + extent->offset, extent->bytes.data, extent->bytes.size);
}

static bool overlaps(const struct elf_extent *extent, uint64_t start, uint64_t end)
{
    return extent->offset < end && start < extent->offset + extent->bytes.size;
}

/*
 * Copying the DWARF of a browser or a kernel would take gigabytes, so the file's own pages are
 * mapped into the view. If it is truncated meanwhile they read as zeros: see lost_pages.h.
 */
static bool share(struct elf_view *view, const struct elf_file *file,
                  const struct elf_section *section)
{
    const uint64_t page_bytes = getauxval(AT_PAGESZ), end = section->file_offset + section->size;
    const uint64_t first = (section->file_offset / page_bytes + 1) * page_bytes;
    const uint64_t last = end / page_bytes * page_bytes;
    if (!file->mapped || section->size < COPY_LIMIT_BYTES ||
        !string_starts_with(section->name, ".debug_"))
        return false;
    /* Shared pages are read-only, and the headers are written into the view. */
    if (overlaps(&file->program_headers, first, last) ||
        overlaps(&file->section_headers, first, last))
        return false;
    view->is_covered = view->is_covered || lost_pages_cover(view->image, view->size);
    return view->is_covered &&
           fill(view, file, section->file_offset, first - section->file_offset) &&
           fill(view, file, last, end - last) &&
           mremap((void *)(file->image.data + first), 0, last - first,
                  MREMAP_MAYMOVE | MREMAP_FIXED, view->image + first) != MAP_FAILED;
}

static size_t header_bytes(const struct elf_file *file)
{
    return file->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

static uint8_t *header_of(struct elf_view *view, const struct elf_file *file, size_t index)
{
    return view->image + file->section_headers.offset + index * header_bytes(file);
}

/*
 * libdw uses the frames' index only if it meets that section first, and otherwise reads all the
 * frames. gold puts the index second.
 */
static void put_frame_index_first(struct elf_view *view, const struct elf_file *file)
{
    const struct elf_section *frames = elf_file_section(file, ".eh_frame");
    const struct elf_section *index = elf_file_section(file, ".eh_frame_hdr");
    if (!frames || !index || index < frames)
        return;
    uint8_t *first = header_of(view, file, (size_t)(frames - file->sections.items));
    uint8_t *second = header_of(view, file, (size_t)(index - file->sections.items));
    Elf64_Shdr held;
    memcpy(&held, first, header_bytes(file));
    memcpy(first, second, header_bytes(file));
    memcpy(second, &held, header_bytes(file));
}

/* libdw decompresses every section that it finds, so the unwanted ones must look empty. */
static void hide_section(struct elf_view *view, const struct elf_file *file, size_t index)
{
    const uint32_t type = SHT_NOBITS;
    memcpy(header_of(view, file, index) + offsetof(Elf64_Shdr, sh_type), &type, sizeof(type));
}

static bool fill_parts(struct elf_view *view, const struct elf_file *file, uint32_t parts)
{
    /* With no section headers, the frames are somewhere in the segment of their index. */
    const struct elf_segment *segment = elf_file_segment_at(file, file->frame_index_address);
    if ((parts & ELF_PART_FRAMES) && !file->sections.count && segment &&
        !fill(view, file, segment->file_offset, segment->file_size))
        return false;
    VECTOR_EACH (section, &file->sections)
        if (section->type != SHT_NOBITS && is_wanted(section, parts) &&
            !share(view, file, section) && !fill(view, file, section->file_offset, section->size))
            return false;
    restore(view, &file->head);
    restore(view, &file->program_headers);
    restore(view, &file->section_headers);
    for (size_t i = 1; i < file->sections.count; i++)
        if (file->sections.items[i].type == SHT_NOBITS ||
            !is_wanted(&file->sections.items[i], parts))
            hide_section(view, file, i);
    if (parts & ELF_PART_FRAMES)
        put_frame_index_first(view, file);
    return true;
}

struct error *elf_view_init(struct elf_view *view, const struct elf_file *file, uint32_t parts)
{
    *view = (struct elf_view){0};
    uint8_t *image = mmap(NULL, file->image.size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (image == MAP_FAILED)
        return error_system(errno, "cannot make room for %s", file->name);
    *view = (struct elf_view){.image = image, .size = file->image.size};
    if (!fill_parts(view, file, parts))
        return error_failed("%s was overwritten after it was loaded", file->name);
    view->elf = elf_memory((char *)image, view->size);
    return view->elf ? NULL : error_failed("cannot read %s: %s", file->name, elf_errmsg(-1));
}

void elf_view_deinit(struct elf_view *view)
{
    elf_end(view->elf);
    if (view->is_covered)
        lost_pages_uncover(view->image);
    if (view->image)
        munmap(view->image, view->size);
    *view = (struct elf_view){0};
}
