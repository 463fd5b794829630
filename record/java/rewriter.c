#include "record/java/rewriter.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "record/java/hotspot/walk.h"
#include "record/live/proc_text.h"

#include <errno.h>
#include <inttypes.h>

#define NAME_RECHECK_MS 1000
/* A new thread joins the JVM's list a moment after it starts. The collector's never do. */
#define NAME_RETRY_MS 250
#define NAMED_THREAD_LIMIT 65536

struct java_rewriter {
    struct session *session;
    struct jvms *jvms;
    struct java_walk_result walked;
    uint32_t modules[2]; /* of methods and of stubs; 0 until needed */
    bool noted_inlining;
};

static struct captured_frame capture(struct java_rewriter *java, const struct stack_draft *draft,
                                     struct walked_java_frame walked)
{
    if (draft->raw->clock_ns && draft->raw->clock_ns < walked.frame->certain_from_ns)
        return stack_draft_unknown_frame(draft, 0);
    const bool is_stub = walked.frame->symbol.language != LANGUAGE_JAVA;
    if (!java->modules[is_stub])
        java->modules[is_stub] =
            tracker_add_symbolic_module(java->jvms->tracker, is_stub ? "[jvm stubs]" : "[java]");
    return (struct captured_frame){.place.module = java->modules[is_stub],
                                   .symbol = &walked.frame->symbol,
                                   .pc = walked.pc,
                                   .stack_pointer = walked.stack_pointer,
                                   .known_id = &walked.frame->id};
}

/* The index of the first frame from this one on that is in generated code; or their count. */
static size_t next_generated(const struct stack_draft *draft, size_t index)
{
    while (index < draft->stack.frames.count &&
           !stack_draft_is_generated(draft, &draft->stack.frames.items[index]))
        index++;
    return index;
}

static void note_coarse_inlining(struct java_rewriter *java)
{
    session_note(java->session, NOTE_JAVA_INLINING_COARSE,
                 "within a compiled Java method, the shares of lines and of inlined methods are "
                 "coarse. For exact ones, run java with -XX:+UnlockDiagnosticVMOptions "
                 "-XX:+DebugNonSafepoints");
    java->noted_inlining = true;
}

/* Replaces the frames from an index on. True if native code called the run, and was walked. */
static bool rewrite_run(struct java_rewriter *java, struct jvm *jvm, struct stack_draft *draft,
                        size_t index)
{
    const struct captured_frame first = draft->stack.frames.items[index];
    struct registers registers;
    registers_load(&registers, HOST_ARCH->sample_layout, draft->raw->registers);
    const struct java_walk_input input = {
        .cache = &jvm->cache,
        .stack = {registers.values[HOST_ARCH->stack_pointer], draft->raw->memory},
        .start = {first.pc, first.stack_pointer, first.frame_pointer},
        .registers = index == draft->kernel_count ? &registers : NULL,
    };
    struct java_walk_result *walked = &java->walked;
    java_walk(&input, walked);
    draft->stack.frames.count = index;
    VECTOR_EACH (frame, &walked->frames)
        vector_push(&draft->stack.frames, capture(java, draft, *frame));
    if (!walked->frames.count)
        vector_push(&draft->stack.frames, stack_draft_unknown_frame(draft, first.place.address));
    draft->end = walked->end;
    draft->is_inferred |= walked->searched;
    if (walked->is_coarse && !java->noted_inlining)
        note_coarse_inlining(java);
    if (walked->end != WALK_ROOT)
        return false;
    registers.pc = walked->native_caller.pc;
    registers.values[HOST_ARCH->stack_pointer] = walked->native_caller.stack_pointer;
    registers.values[HOST_ARCH->frame_pointer] = walked->native_caller.frame_pointer;
    return stack_draft_walk_on(draft, &registers);
}

static void rewrite_unwound(struct java_rewriter *java, struct jvm *jvm, struct stack_draft *draft,
                            size_t index)
{
    uint64_t reached = 0;
    for (; index < draft->stack.frames.count; index = next_generated(draft, index + 1)) {
        const struct captured_frame *frame = &draft->stack.frames.items[index];
        if (!vm_code_heap(&jvm->vm, frame->pc))
            continue;
        if (frame->stack_pointer <= reached || index >= WALK_DEPTH_LIMIT) {
            draft->stack.frames.count = index;
            draft->end = WALK_STUCK;
            return;
        }
        reached = frame->stack_pointer;
        if (!rewrite_run(java, jvm, draft, index))
            return;
    }
}

/* Without a copy of the stack there are only addresses, and the interpreter's tell no method. */
static void rename_frames(struct java_rewriter *java, struct jvm *jvm, struct stack_draft *draft,
                          size_t index)
{
    for (; index < draft->stack.frames.count; index = next_generated(draft, index + 1)) {
        struct captured_frame *frame = &draft->stack.frames.items[index];
        const uint64_t address = frame->place.address;
        struct java_site site = {0};
        if (vm_interprets_at(&jvm->vm, address))
            site.frame = code_cache_interpreter_frame(&jvm->cache);
        if (site.frame || code_cache_find(&jvm->cache, address, &site))
            *frame = capture(java, draft, (struct walked_java_frame){site.frame});
        else if (vm_code_heap(&jvm->vm, address))
            *frame = stack_draft_unknown_frame(draft, address);
    }
}

static void rename_thread(struct java_rewriter *java, struct jvm *jvm, uint32_t tid, bool in_java)
{
    /* Odd once it was named, or has been seen in Java; until then, that is a reason to look. */
    const uint32_t due_ms = id_map_get(&jvm->name_due_ms, tid);
    const uint32_t now_ms = (uint32_t)(jvm->cache.methods.now_ns / NS_PER_MS);
    if (tid == jvm->pid || (due_ms && (int32_t)(now_ms - due_ms) < 0 && (due_ms & 1 || !in_java)))
        return;
    if (jvm->name_due_ms.count >= NAMED_THREAD_LIMIT)
        id_map_clear(&jvm->name_due_ms);
    struct proc_status status;
    AUTO_BUFFER struct buffer name = {0};
    const bool is_named = proc_read_status(tid, &status) &&
                          java_threads_append_name(&jvm->threads, status.inner_tid, &name);
    /* The launcher attaches the main thread again under this name, to wait for the others. */
    if (is_named && !string_equal(buffer_string(&name), "DestroyJavaVM"))
        tracker_on_name(java->jvms->tracker, jvm->pid, tid, buffer_string(&name), false);
    const uint32_t next_ms = now_ms + (is_named || due_ms ? NAME_RECHECK_MS : NAME_RETRY_MS);
    id_map_set(&jvm->name_due_ms, tid, ((next_ms & ~1U) ?: 2) | (is_named || in_java));
}

/* The stubs that a starting JVM runs are no reason to ask for a JIT's map. */
static void leave_unnamed(struct java_rewriter *java, const struct jvm *jvm,
                          struct stack_draft *draft, size_t index)
{
    if (jvm->state == JVM_UNREADABLE) {
        const bool has_exited = jvm->problem->system_code == ESRCH;
        session_note(java->session, "java-unreadable",
                     "the Java methods of pid %" PRIu32 " have no names: %s", jvm->pid,
                     has_exited ? "it exited before they could be read" : jvm->problem->message);
        return;
    }
    struct captured_frame *frame = &draft->stack.frames.items[index];
    *frame = stack_draft_unknown_frame(draft, frame->place.address);
    draft->stack.frames.count = index + 1;
    draft->end = draft->unwound ? WALK_STUCK : draft->end;
}

static void rewrite(void *state, struct stack_draft *draft)
{
    struct java_rewriter *java = state;
    struct jvm *jvm = jvms_find(java->jvms, draft->raw->pid);
    if (!jvm)
        return;
    const size_t index = next_generated(draft, draft->kernel_count);
    const bool in_java = index < draft->stack.frames.count;
    if (in_java)
        jvm_try_reading(jvm);
    if (jvm->state != JVM_READABLE) {
        if (in_java)
            leave_unnamed(java, jvm, draft, index);
        return;
    }
    live_memory_begin_moment(&jvm->memory);
    code_cache_begin(&jvm->cache, monotonic_ns(), draft->raw->clock_ns);
    if (jvm->segment != draft->segment)
        java_methods_forget_ids(&jvm->cache.methods);
    jvm->segment = draft->segment;
    if (draft->unwound)
        rewrite_unwound(java, jvm, draft, index);
    else
        rename_frames(java, jvm, draft, index);
    rename_thread(java, jvm, draft->raw->tid, in_java);
    live_memory_end_moment(&jvm->memory);
}

static void destroy(void *state)
{
    AUTO_FREE struct java_rewriter *java = state;
    vector_deinit(&java->walked.frames);
}

struct rewriter java_rewriter_create(struct session *session, struct jvms *jvms)
{
    struct java_rewriter *java = NEW(struct java_rewriter);
    *java = (struct java_rewriter){session, jvms};
    return (struct rewriter){java, rewrite, destroy};
}
