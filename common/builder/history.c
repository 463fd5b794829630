#include "common/builder/history.h"

void segment_history_deinit(struct segment_history *history)
{
    vector_deinit(&history->threads);
    vector_deinit(&history->frames);
    vector_deinit(&history->stacks);
    interner_deinit(&history->strings);
    *history = (struct segment_history){0};
}

static const char *keep(struct segment_history *history, const char *text)
{
    return text ? interner_string(&history->strings, text) : NULL;
}

void segment_history_set_thread(struct segment_history *history, struct thread_record thread)
{
    thread.name = keep(history, thread.name);
    thread.process = keep(history, thread.process);
    vector_resize(&history->threads, MAX(history->threads.count, (size_t)thread.id + 1));
    history->threads.items[thread.id] = thread;
}

static const struct frame_symbol *keep_symbol(struct segment_history *history,
                                              const struct frame_symbol *symbol)
{
    struct arena *arena = &history->strings.arena;
    struct symbol_level *levels = ARENA_NEW(arena, struct symbol_level, symbol->levels.count);
    for (size_t i = 0; i < symbol->levels.count; i++) {
        levels[i] = symbol->levels.items[i];
        levels[i].function = keep(history, levels[i].function);
        levels[i].file = keep(history, levels[i].file);
    }
    struct frame_symbol *copy = ARENA_NEW(arena, struct frame_symbol, 1);
    *copy = *symbol;
    copy->levels.items = levels;
    return copy;
}

void segment_history_set_frame(struct segment_history *history, uint32_t id,
                               const struct captured_frame *frame)
{
    vector_resize(&history->frames, MAX(history->frames.count, (size_t)id + 1));
    history->frames.items[id] = (struct past_frame){
        frame->place, frame->symbol ? keep_symbol(history, frame->symbol) : NULL};
}

void segment_history_set_stack(struct segment_history *history, struct stack_entry stack)
{
    vector_resize(&history->stacks, MAX(history->stacks.count, (size_t)stack.id + 1));
    history->stacks.items[stack.id] = (struct past_stack){stack.parent, stack.frame};
}
