#include "record/live/memory_image.h"

#include "common/base/cursor.h"

#include <dwarf.h>

#define IMAGE_LIMIT_BYTES (256 * MIB)
#define HEADER_LIMIT 32
#define DYNAMIC_LIMIT 128

/* The loader needs no sections, so those that the readers go by are made up from its tables. */
enum made_section {
    MADE_TEXT = 1,
    MADE_NOTE,
    MADE_SYMBOLS,
    MADE_STRINGS,
    MADE_FRAME_INDEX,
    MADE_FRAMES,
    MADE_NAMES,
    MADE_COUNT,
};

static const Elf64_Shdr blank_sections[MADE_COUNT] = {
    [MADE_TEXT] = {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR},
    [MADE_NOTE] = {.sh_type = SHT_NOTE, .sh_flags = SHF_ALLOC, .sh_addralign = 4},
    [MADE_SYMBOLS] = {.sh_type = SHT_DYNSYM,
                      .sh_link = MADE_STRINGS,
                      .sh_entsize = sizeof(Elf64_Sym)},
    [MADE_STRINGS] = {.sh_type = SHT_STRTAB},
    [MADE_FRAME_INDEX] = {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC},
    [MADE_FRAMES] = {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC},
    [MADE_NAMES] = {.sh_type = SHT_STRTAB},
};

static const char *const section_names[MADE_COUNT] = {
    "", ".text", ".note", ".dynsym", ".dynstr", ".eh_frame_hdr", ".eh_frame", ".shstrtab"};

struct rebuilding {
    const struct loaded_file *loaded;
    Elf64_Ehdr header;
    Elf64_Phdr headers[HEADER_LIMIT];
    struct {
        const Elf64_Phdr *items;
        size_t count;
    } segments;
    uint64_t bias;
    struct buffer image;
    Elf64_Shdr sections[MADE_COUNT];
};

static bool read_all(const struct rebuilding *work, uint64_t address, void *bytes, size_t size)
{
    return work->loaded->read(work->loaded->tid, address, bytes, size) == size;
}

static bool read_headers(struct rebuilding *work)
{
    const uint64_t start = work->loaded->header_address;
    const Elf64_Ehdr *header = &work->header;
    if (!read_all(work, start, &work->header, sizeof(*header)) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phnum > HEADER_LIMIT ||
        !read_all(work, start + header->e_phoff, work->headers,
                  header->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    work->segments.items = work->headers;
    work->segments.count = header->e_phnum;
    VECTOR_EACH (segment, &work->segments) {
        if (segment->p_type == PT_LOAD) {
            work->bias = start - segment->p_vaddr;
            return segment->p_offset == 0;
        }
    }
    return false;
}

static bool is_copied(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && !(segment->p_flags & PF_W);
}

static bool copy_segments(struct rebuilding *work)
{
    size_t size = 0;
    VECTOR_EACH (segment, &work->segments) {
        if (is_copied(segment) && MAX(segment->p_offset, segment->p_filesz) > IMAGE_LIMIT_BYTES / 2)
            return false;
        size = is_copied(segment) ? MAX(size, segment->p_offset + segment->p_filesz) : size;
    }
    size = MAX(size + -size % sizeof(uint64_t), sizeof(Elf64_Ehdr));
    memset(buffer_reserve(&work->image, size), 0, size);
    work->image.size = size;
    VECTOR_EACH (segment, &work->segments)
        if (is_copied(segment) &&
            !read_all(work, work->bias + segment->p_vaddr, work->image.data + segment->p_offset,
                      segment->p_filesz))
            return false;
    return true;
}

/* From an address of the file to the end of its segment. */
static struct bytes bytes_at(const struct rebuilding *work, uint64_t address)
{
    VECTOR_EACH (segment, &work->segments) {
        const uint64_t within = address - segment->p_vaddr;
        if (is_copied(segment) && within < segment->p_filesz)
            return (struct bytes){work->image.data + segment->p_offset + within,
                                  segment->p_filesz - within};
    }
    return (struct bytes){0};
}

static void place(struct rebuilding *work, enum made_section made, uint64_t address, uint64_t size)
{
    const struct bytes rest = bytes_at(work, address);
    if (!rest.size)
        return;
    work->sections[made].sh_addr = address;
    work->sections[made].sh_offset = (uint64_t)(rest.data - work->image.data);
    work->sections[made].sh_size = MIN(size, rest.size);
}

static void place_frames(struct rebuilding *work, const Elf64_Phdr *index)
{
    place(work, MADE_FRAME_INDEX, index->p_vaddr, index->p_filesz);
    struct cursor head = cursor_over(bytes_at(work, index->p_vaddr));
    if ((cursor_u32(&head) >> 8 & 0xff) != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return;
    const uint64_t start = index->p_vaddr + 4 + (uint64_t)(int32_t)cursor_u32(&head);
    struct cursor entries = cursor_over(bytes_at(work, start));
    uint64_t size = 0;
    for (size_t length; (length = cursor_bytes(&entries, cursor_u32(&entries)).size);)
        size += sizeof(uint32_t) + length;
    place(work, MADE_FRAMES, start, size);
}

/* The last symbol ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(struct bytes bytes)
{
    struct cursor table = cursor_over(bytes);
    const uint64_t bucket_count = cursor_u32(&table), first = cursor_u32(&table);
    const uint64_t filter_words = cursor_u32(&table);
    cursor_bytes(&table, sizeof(uint32_t) + filter_words * sizeof(uint64_t));
    uint64_t last = 0;
    for (uint64_t i = 0; i < bucket_count && !table.failed; i++) {
        const uint64_t bucket = cursor_u32(&table);
        last = MAX(last, bucket);
    }
    cursor_bytes(&table, (last - MIN(first, last)) * sizeof(uint32_t));
    while (!(cursor_u32(&table) & 1) && !table.failed)
        last++;
    return last + 1;
}

/* glibc adds the load address to the table's pointers, and musl does not. */
static uint64_t dynamic_address(const struct rebuilding *work, const Elf64_Dyn *entries,
                                int64_t tag)
{
    for (size_t i = 0; i < DYNAMIC_LIMIT && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == tag)
            return entries[i].d_un.d_ptr - (entries[i].d_un.d_ptr >= work->bias ? work->bias : 0);
    return UINT64_MAX;
}

static void place_symbols(struct rebuilding *work, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entries[DYNAMIC_LIMIT] = {0};
    read_all(work, work->bias + dynamic->p_vaddr, entries, MIN(dynamic->p_filesz, sizeof(entries)));
    struct cursor old_hash = cursor_over(bytes_at(work, dynamic_address(work, entries, DT_HASH)));
    const uint64_t count =
        cursor_u64(&old_hash) >> 32
            ?: count_by_gnu_hash(bytes_at(work, dynamic_address(work, entries, DT_GNU_HASH)));
    place(work, MADE_STRINGS, dynamic_address(work, entries, DT_STRTAB),
          dynamic_address(work, entries, DT_STRSZ));
    place(work, MADE_SYMBOLS, dynamic_address(work, entries, DT_SYMTAB), count * sizeof(Elf64_Sym));
    const Elf64_Shdr *table = &work->sections[MADE_SYMBOLS];
    for (uint64_t at = 0; at + sizeof(Elf64_Sym) <= table->sh_size; at += sizeof(Elf64_Sym)) {
        uint8_t *section = work->image.data + table->sh_offset + at + offsetof(Elf64_Sym, st_shndx);
        if (section[0] || section[1])
            memcpy(section, &(Elf64_Section){MADE_TEXT}, sizeof(Elf64_Section));
    }
}

static void make_sections(struct rebuilding *work)
{
    memcpy(work->sections, blank_sections, sizeof(blank_sections));
    VECTOR_EACH (segment, &work->segments) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            place(work, MADE_TEXT, segment->p_vaddr, segment->p_filesz);
        else if (segment->p_type == PT_NOTE && segment->p_align == 4)
            place(work, MADE_NOTE, segment->p_vaddr, segment->p_filesz);
        else if (segment->p_type == PT_GNU_EH_FRAME)
            place_frames(work, segment);
        else if (segment->p_type == PT_DYNAMIC)
            place_symbols(work, segment);
    }
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < MADE_COUNT; i++) {
        work->sections[i].sh_name = (uint32_t)names.size;
        buffer_append(&names, section_names[i], strlen(section_names[i]) + 1);
    }
    work->sections[MADE_NAMES].sh_offset = work->image.size + sizeof(work->sections);
    work->sections[MADE_NAMES].sh_size = names.size;
    work->header.e_shoff = work->image.size;
    work->header.e_shentsize = sizeof(Elf64_Shdr);
    work->header.e_shnum = MADE_COUNT;
    work->header.e_shstrndx = MADE_NAMES;
    memcpy(work->image.data, &work->header, sizeof(work->header));
    buffer_append(&work->image, work->sections, sizeof(work->sections));
    buffer_append(&work->image, names.data, names.size);
}

struct elf_file *memory_image_create(const struct loaded_file *loaded, const char *name)
{
    struct rebuilding work = {loaded};
    struct elf_file *file = NULL;
    if (read_headers(&work) && copy_segments(&work)) {
        make_sections(&work);
        error_destroy(elf_file_from_memory(buffer_bytes(&work.image), name, &file));
    }
    buffer_deinit(&work.image);
    return file;
}

bool memory_image_matches(const struct elf_file *image, const struct elf_file *file)
{
    if (!elf_file_section(file, ".text") || image->build_id.size || file->build_id.size)
        return elf_file_section(file, ".text") && bytes_equal(image->build_id, file->build_id);
    const struct elf_section *text = elf_file_section(file, ".text");
    AUTO_FREE uint8_t *ours = allocate(text->size, 1), *theirs = allocate(text->size, 1);
    return elf_file_read(image, text->address, ours, text->size) &&
           elf_file_read(file, text->address, theirs, text->size) &&
           memcmp(ours, theirs, text->size) == 0;
}
