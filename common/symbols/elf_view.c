#include "common/base/cursor.h"
#include "common/base/lost_pages.h"
#include "common/base/text.h"
#include "common/symbols/elf_file.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#define COPY_LIMIT_BYTES (16 * MIB)
#define PACKED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
/* About the most that zlib can achieve. Debug information gets to 10. */
#define PACKING_RATIO_LIMIT 1000
#define UNPACKED_ALIGNMENT 8

/* Not .gnu_debugaltlink: libdw would open the file that it names, and check nothing. */
static const struct {
    const char *name; /* of a DWARF section: without ".debug" */
    enum elf_part part;
} named_parts[] = {
    {".eh_frame", ELF_PART_FRAMES},
    {".eh_frame_hdr", ELF_PART_FRAMES},
    {"_frame", ELF_PART_FRAMES},
    {"_info", ELF_PART_DWARF},
    {"_abbrev", ELF_PART_DWARF},
    {"_line", ELF_PART_DWARF},
    {"_line_str", ELF_PART_DWARF},
    {"_str", ELF_PART_DWARF},
    {"_str_offsets", ELF_PART_DWARF},
    {"_addr", ELF_PART_DWARF},
    {"_ranges", ELF_PART_DWARF},
    {"_rnglists", ELF_PART_DWARF},
    {"_types", ELF_PART_DWARF},
    {"_info.dwo", ELF_PART_SPLIT_DWARF},
    {"_abbrev.dwo", ELF_PART_SPLIT_DWARF},
    {"_str.dwo", ELF_PART_SPLIT_DWARF},
    {"_str_offsets.dwo", ELF_PART_SPLIT_DWARF},
    {"_rnglists.dwo", ELF_PART_SPLIT_DWARF},
    {"_cu_index", ELF_PART_SPLIT_DWARF},
};

static bool is_wanted(const struct elf_section *section, uint32_t parts)
{
    if (section->type == SHT_SYMTAB || section->type == SHT_DYNSYM ||
        section->type == SHT_GNU_versym)
        return parts & ELF_PART_SYMBOLS;
    if (section->type == SHT_RELA)
        return (parts & ELF_PART_SYMBOLS) && (section->flags & SHF_ALLOC);
    if (section->type == SHT_STRTAB) /* any but a program's two may hold the sections' names */
        return (parts & (ELF_PART_SYMBOLS | ELF_PART_SPLIT_DWARF)) ||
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

/* One name without ".dwo", such as that of a package's index, makes libdw pass over all with it. */
static void unname_unsplit_sections(struct elf_view *view, const struct elf_file *file)
{
    for (size_t i = 1; i < file->sections.count; i++)
        if (!string_ends_with(file->sections.items[i].name, ".dwo"))
            memset(header_of(view, file, i) + offsetof(Elf64_Shdr, sh_name), 0, sizeof(Elf64_Word));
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
    if (parts & ELF_PART_SPLIT_DWARF)
        unname_unsplit_sections(view, file);
    return true;
}

void elf_view_narrow(struct elf_view *view, size_t number, struct bytes contents)
{
    if (!number)
        return;
    /* In both classes the flags, address, offset and size are four words in a row. */
    const size_t word = view->is_64_bit ? sizeof(Elf64_Off) : sizeof(Elf32_Off);
    const uint64_t fields[] = {0, 0, contents.size ? (uint64_t)(contents.data - view->image) : 0,
                               contents.size};
    uint8_t *header =
        view->headers + number * (view->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
        memcpy(header + offsetof(Elf64_Shdr, sh_flags) + i * word, &fields[i], word);
}

struct bytes elf_view_section(const struct elf_view *view, size_t number)
{
    const Elf_Data *data = number ? elf_getdata(elf_getscn(view->elf, number), NULL) : NULL;
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

/* A section that is unpacked here, into room after the file's own bytes. */
struct packed_section {
    size_t number;
    bool is_zstd;
    uint64_t offset, size;
    uint64_t unpacked_offset, unpacked_size;
};
typedef VECTOR(struct packed_section) packed_vector;

/* Few builds of libelf know zstd; and a package's sections must be cut up before libdw sees them.
 */
static size_t plan_unpacking(const struct elf_file *file, uint32_t parts, packed_vector *plan)
{
    const size_t word = file->is_64_bit ? sizeof(Elf64_Xword) : sizeof(Elf32_Word);
    size_t end = file->image.size;
    for (size_t i = 1; i < file->sections.count; i++) {
        const struct elf_section *section = &file->sections.items[i];
        uint8_t header[sizeof(Elf64_Chdr)];
        const size_t header_size = 3 * word;
        if (!(section->flags & SHF_COMPRESSED) || section->type == SHT_NOBITS ||
            !is_wanted(section, parts) || section->size < header_size ||
            !elf_file_read_offset(file, section->file_offset, header, header_size))
            continue;
        struct cursor cursor = cursor_over((struct bytes){header, header_size});
        const bool is_zstd = (uint32_t)cursor_fixed(&cursor, word) == PACKED_WITH_ZSTD;
        const uint64_t size = cursor_fixed(&cursor, word);
        if ((!is_zstd && !(parts & ELF_PART_SPLIT_DWARF)) ||
            size / PACKING_RATIO_LIMIT > section->size)
            continue;
        end += -end % UNPACKED_ALIGNMENT;
        vector_push(plan, (struct packed_section){i, is_zstd, section->file_offset + header_size,
                                                  section->size - header_size, end, size});
        end += size;
    }
    return end;
}

static bool unpack(struct elf_view *view, const struct packed_section *section)
{
    const uint8_t *from = view->image + section->offset;
    uint8_t *to = view->image + section->unpacked_offset;
    uLongf size = section->unpacked_size;
    if (section->is_zstd)
        size = ZSTD_decompress(to, size, from, section->size);
    else if (uncompress(to, &size, from, section->size) != Z_OK)
        return false;
    elf_view_narrow(view, section->number, (struct bytes){to, section->unpacked_size});
    return size == section->unpacked_size;
}

struct error *elf_view_init(struct elf_view *view, const struct elf_file *file, uint32_t parts)
{
    *view = (struct elf_view){0};
    AUTO_VECTOR packed_vector packed = {0};
    const size_t size = plan_unpacking(file, parts, &packed);
    uint8_t *image = mmap(NULL, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (image == MAP_FAILED)
        return error_system(errno, "cannot make room for %s", file->name);
    *view = (struct elf_view){.image = image, .size = size, .is_64_bit = file->is_64_bit};
    view->headers = file->sections.count ? image + file->section_headers.offset : NULL;
    if (!fill_parts(view, file, parts))
        return error_failed("%s was overwritten after it was loaded", file->name);
    VECTOR_EACH (section, &packed)
        if (!unpack(view, section))
            return error_failed("the compressed section %s of %s is damaged",
                                file->sections.items[section->number].name, file->name);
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
