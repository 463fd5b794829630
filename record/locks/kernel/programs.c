#include "record/locks/kernel/programs.h"

#include "common/base/file.h"
#include "common/base/vector.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* The assembler finds the object through scripts/make/bpf.mk. */
__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "waits_object:\n"
        ".incbin \"waits.bpf.o\"\n"
        "waits_object_end:\n"
        ".popsection");
__attribute__((visibility("hidden"))) extern const char waits_object[], waits_object_end[];

struct programs {
    struct bpf_object *object;
    VECTOR(struct bpf_link *) links;
    struct bpf_link *census;        /* one of the links */
    struct kernel_control *control; /* shared with the kernel */
};

static int map_fd(const struct programs *programs, const char *name)
{
    return bpf_object__find_map_fd_by_name(programs->object, name);
}

static struct error *refusal(int system_code)
{
    return error_remedy(error_system(system_code, "the kernel refuses the BPF programs"),
                        system_code == EPERM
                            ? "Run as root, or with CAP_BPF and CAP_PERFMON"
                            : "They need Linux 5.15 or later, with CONFIG_DEBUG_INFO_BTF");
}

static struct error *load(struct programs *programs)
{
    libbpf_set_print(NULL);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "krecord");
    programs->object =
        bpf_object__open_mem(waits_object, (size_t)(waits_object_end - waits_object), &options);
    if (!programs->object || bpf_object__load(programs->object) != 0)
        return refusal(errno);
    void *control = mmap(NULL, sizeof(*programs->control), PROT_READ | PROT_WRITE, MAP_SHARED,
                         map_fd(programs, ".bss"), 0);
    if (control == MAP_FAILED)
        return refusal(errno);
    programs->control = control;
    programs->control->own_pid = (uint32_t)getpid();
    return NULL;
}

static struct error *attach(struct programs *programs)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, programs->object)
    {
        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return refusal(errno);
        vector_push(&programs->links, link);
        if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
            programs->census = link;
    }
    return programs_take_census(programs, NULL, NULL);
}

struct error *programs_create(struct programs **programs)
{
    *programs = NEW(struct programs);
    struct error *error = load(*programs);
    if (!error)
        error = attach(*programs);
    if (error)
        programs_destroy(TAKE(*programs));
    return error;
}

void programs_destroy(struct programs *programs)
{
    if (!programs)
        return;
    while (programs->links.count)
        bpf_link__destroy(programs->links.items[--programs->links.count]);
    vector_deinit(&programs->links);
    if (programs->control)
        munmap(programs->control, sizeof(*programs->control));
    bpf_object__close(programs->object);
    free(programs);
}

static struct error *put(struct programs *programs, const char *map, uint32_t key, uint32_t value)
{
    if (bpf_map_update_elem(map_fd(programs, map), &key, &value, BPF_ANY) != 0)
        return error_system(errno, "cannot add to the BPF map %s", map);
    return NULL;
}

struct error *programs_set_output(struct programs *programs, bool stacks, uint32_t cpu, int fd)
{
    return put(programs, stacks ? "stack_output" : "plain_output", cpu, (uint32_t)fd);
}

struct error *programs_choose_process(struct programs *programs, uint32_t pid)
{
    return put(programs, "chosen", pid, 1);
}

/* A second census finds a thread that one not yet enrolled started during the first. */
struct error *programs_set_scope(struct programs *programs, enum kernel_scope scope,
                                 uint64_t cgroup_id)
{
    programs->control->cgroup_id = cgroup_id;
    __atomic_store_n(&programs->control->scope, scope, __ATOMIC_RELEASE);
    for (uint32_t pass = 0; pass < 2 && scope != KERNEL_SCOPE_FROM_EXEC; pass++)
        TRY(programs_take_census(programs, NULL, NULL));
    return NULL;
}

void programs_forget_paths(struct programs *programs)
{
    programs->control->epoch++;
}

/* After a million tasks with nothing to show, the kernel asks to be read again. */
struct error *programs_take_census(struct programs *programs, kernel_event_visitor *visit,
                                   void *context)
{
    AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(programs->census));
    struct kernel_event event;
    size_t filled = 0;
    for (ssize_t size = 1; size;) {
        size = fd < 0 ? -1 : read(fd, (char *)&event + filled, sizeof(event) - filled);
        if (size < 0 && (fd < 0 || errno != EAGAIN))
            return error_system(errno, "cannot list the threads through BPF");
        filled = (filled + (size_t)MAX(size, 0)) % sizeof(event);
        if (size > 0 && !filled && visit)
            visit(context, &event);
    }
    return NULL;
}
