#include "common/symbols/elf_file.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define HEAD_BYTES (2 * KIB)
#define HEADER_TABLE_LIMIT_BYTES (16 * MIB)
#define BUILD_ID_LIMIT_BYTES 64

/* The kernel makes the copy, so a page that truncation took away is an error and not a SIGBUS. */
static bool copy_out(const struct elf_file *file, uint64_t offset, void *bytes, size_t size)
{
    if (offset > file->image.size || size > file->image.size - offset)
        return false;
    struct iovec to = {bytes, size};
    struct iovec from = {(void *)(file->image.data + offset), size};
    while (file->mapped && to.iov_len) {
        const ssize_t copied = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
        if (copied < 0 && (errno == ENOSYS || errno == EPERM))
            break; /* a sandbox or an emulator: a plain copy is all that is left */
        if (copied <= 0)
            return false;
        to = (struct iovec){(uint8_t *)to.iov_base + copied, to.iov_len - (size_t)copied};
        from = (struct iovec){(uint8_t *)from.iov_base + copied, to.iov_len};
    }
    if (to.iov_len)
        memcpy(to.iov_base, from.iov_base, to.iov_len);
    return true;
}

static bool remember(struct elf_file *file, uint64_t offset, uint64_t size,
                     struct elf_extent *extent)
{
    if (size > HEADER_TABLE_LIMIT_BYTES)
        return false;
    uint8_t *copy = arena_allocate(&file->arena, size, 1);
    *extent = (struct elf_extent){offset, {copy, size}};
    return size == 0 || copy_out(file, offset, copy, size);
}

static bool is_unchanged(const struct elf_file *file, const struct elf_extent *extent)
{
    const size_t size = extent->bytes.size;
    if (size == 0)
        return true;
    AUTO_FREE uint8_t *now = allocate(size, 1);
    return copy_out(file, extent->offset, now, size) && memcmp(now, extent->bytes.data, size) == 0;
}

bool elf_file_is_intact(const struct elf_file *file)
{
    return !file->mapped ||
           (is_unchanged(file, &file->head) && is_unchanged(file, &file->program_headers) &&
            is_unchanged(file, &file->notes) && is_unchanged(file, &file->section_headers));
}

static size_t read_segments(struct elf_file *file, Elf *elf)
{
    size_t count = 0;
    if (elf_getphdrnum(elf, &count) != 0)
        return 0;
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
        file->is_program |= header.p_type == PT_INTERP;
        if (header.p_type == PT_GNU_EH_FRAME)
            file->frame_index_address = header.p_vaddr;
        if (header.p_type == PT_LOAD)
            vector_push(&file->segments,
                        (struct elf_segment){header.p_vaddr, header.p_memsz, header.p_offset,
                                             header.p_filesz, header.p_flags & PF_X});
    }
    return count;
}

static void read_sections(struct elf_file *file, Elf *elf)
{
    size_t count = 0, names = 0;
    if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &names) != 0)
        return;
    GElf_Shdr header;
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        const bool inside = header.sh_offset <= file->image.size &&
                            header.sh_size <= file->image.size - header.sh_offset;
        vector_push(&file->sections,
                    (struct elf_section){
                        .name = name ? arena_copy(&file->arena, name, strnlen(name, 64)) : "",
                        .type = inside ? header.sh_type : SHT_NOBITS,
                        .flags = header.sh_flags,
                        .address = header.sh_addr,
                        .file_offset = header.sh_offset,
                        .size = header.sh_size,
                    });
    }
}

static void read_build_id(struct elf_file *file, Elf *elf)
{
    const void *id = NULL;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    if (size > 0 && size <= BUILD_ID_LIMIT_BYTES)
        file->build_id = (struct bytes){arena_copy(&file->arena, id, (size_t)size), (size_t)size};
}

static struct error *read_headers(struct elf_file *file, Elf *elf)
{
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return error_failed("%s is not a little-endian ELF file", file->name);
    file->arch = header.e_machine == EM_X86_64    ? "x86_64"
                 : header.e_machine == EM_AARCH64 ? "aarch64"
                                                  : "other";
    file->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    file->type = header.e_type;
    file->entry = header.e_entry;
    const uint64_t segment_bytes =
        gelf_fsize(elf, ELF_T_PHDR, read_segments(file, elf), EV_CURRENT);
    read_sections(file, elf);
    read_build_id(file, elf);

    /* Program headers usually follow the file's header, but BOLT and patchelf move them far on. */
    const bool headers_apart = segment_bytes && header.e_phoff + segment_bytes > HEAD_BYTES;
    const uint64_t section_bytes = gelf_fsize(elf, ELF_T_SHDR, file->sections.count, EV_CURRENT);
    const struct elf_section *notes = elf_file_section(file, ".note.gnu.build-id");
    if (!remember(file, 0, MIN(file->image.size, HEAD_BYTES), &file->head) ||
        (headers_apart && !remember(file, header.e_phoff, segment_bytes, &file->program_headers)) ||
        !remember(file, header.e_shoff, section_bytes, &file->section_headers) ||
        (notes && !remember(file, notes->file_offset, notes->size, &file->notes)))
        return error_failed("%s has damaged ELF headers", file->name);
    return NULL;
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static struct elf_file *create(const char *name, struct bytes image, bool mapped)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    struct elf_file *file = NEW(struct elf_file);
    file->name = arena_string(&file->arena, name);
    file->image = image;
    file->mapped = mapped;
    return file;
}

/* Takes the file and the handle. */
static struct error *finish(struct elf_file *file, Elf *elf, struct elf_file **result)
{
    struct error *error = read_headers(file, elf);
    elf_end(elf);
    if (error)
        elf_file_destroy(file);
    else
        *result = file;
    return error;
}

struct error *elf_file_open(int fd, const char *name, struct elf_file **file)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(errno, "cannot read %s", name);
    if (!S_ISREG(status.st_mode) || status.st_size < (off_t)sizeof(Elf32_Ehdr))
        return error_failed("%s is not an ELF file", name);
    const size_t size = (size_t)status.st_size;
    const uint8_t *image = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (image == MAP_FAILED) /* some FUSE and 9p mounts allow only private mappings */
        image = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (image == MAP_FAILED)
        return error_system(errno, "cannot map %s", name);
    struct elf_file *opened = create(name, (struct bytes){image, size}, true);
    return finish(opened, elf_begin(fd, ELF_C_READ, NULL), file);
}

struct error *elf_file_open_path(const char *path, struct elf_file **file)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    return fd < 0 ? error_system(errno, "cannot open %s", path) : elf_file_open(fd, path, file);
}

struct error *elf_file_from_memory(struct bytes image, const char *name, struct elf_file **file)
{
    char *copy = string_copy_bytes(image.data, image.size);
    struct elf_file *opened = create(name, (struct bytes){(uint8_t *)copy, image.size}, false);
    return finish(opened, elf_memory(copy, image.size), file);
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    if (file->mapped)
        munmap((void *)file->image.data, file->image.size);
    else
        free((void *)file->image.data);
    vector_deinit(&file->segments);
    vector_deinit(&file->sections);
    arena_deinit(&file->arena);
    free(file);
}

/* Zeros take its place, so that whoever still has the file needs no telling. */
void elf_file_let_go_if_deleted(const struct elf_file *file)
{
    const uintptr_t start = (uintptr_t)file->image.data, page_bytes = (uintptr_t)getpagesize();
    const uintptr_t end = (start + file->image.size + page_bytes - 1) & -page_bytes;
    AUTO_FREE char *link = string_format("/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, start, end);
    char path[PATH_MAX] = "";
    if (file->mapped && readlink(link, path, sizeof(path) - 1) > 0 &&
        string_ends_with(path, " (deleted)"))
        (void)mmap((void *)file->image.data, file->image.size, PROT_READ,
                   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool elf_file_address_of(const struct elf_file *file, uint64_t file_offset, uint64_t *address)
{
    const struct elf_segment *found = NULL;
    VECTOR_EACH (segment, &file->segments)
        if (file_offset - segment->file_offset < segment->file_size &&
            (!found || segment->executable))
            found = segment;
    if (found)
        *address = found->address + (file_offset - found->file_offset);
    return found;
}

const struct elf_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address)
{
    VECTOR_EACH (segment, &file->segments)
        if (address - segment->address < segment->memory_size)
            return segment;
    return NULL;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    VECTOR_EACH (section, &file->sections)
        if (section->type != SHT_NOBITS && section->size && string_equal(section->name, name))
            return section;
    return NULL;
}

size_t elf_file_section_number(const struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_section(file, name);
    return section ? (size_t)(section - file->sections.items) : 0;
}

bool elf_file_read_offset(const struct elf_file *file, uint64_t offset, void *bytes, size_t size)
{
    return copy_out(file, offset, bytes, size) && elf_file_is_intact(file);
}

bool elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
    const struct elf_segment *segment = elf_file_segment_at(file, address);
    if (!segment)
        return false;
    const uint64_t within = address - segment->address;
    return within <= segment->file_size && size <= segment->file_size - within &&
           elf_file_read_offset(file, segment->file_offset + within, bytes, size);
}

bool elf_file_read_section(const struct elf_file *file, const char *name, size_t limit_bytes,
                           struct buffer *contents)
{
    const struct elf_section *section = elf_file_section(file, name);
    if (!section || section->size > limit_bytes ||
        !elf_file_read_offset(file, section->file_offset, buffer_reserve(contents, section->size),
                              section->size))
        return false;
    contents->size += section->size;
    return true;
}
