#include "report/views/summary_jvm.h"

#include "common/locks/functions.h"
#include "common/query/filter.h"
#include "common/render/short_name.h"

/* Of the signs in a sample's frames and its thread's name, the last in this order decides. */
enum jvm_part {
    PART_NONE,
    PART_OTHER,
    PART_APPLICATION,
    PART_COMPILER,
    PART_GC,
    PART_COUNT
};

/* Threads' names serve where libjvm is stripped, and functions in JDK 8, which names few threads.
 */
static const struct part_signs {
    const char *name, *heading;
    const char *threads, *functions; /* the second are libjvm's */
} parts[PART_COUNT] = {
    [PART_OTHER] = {"other", "the rest of the JVM", "", ""},
    [PART_APPLICATION] = {"application", "application", "", "JavaCalls::call_helper,"},
    [PART_COMPILER] = {"jit", "JIT compiler",
                       "C1 CompilerThre*,C2 CompilerThre*,JVMCI-native Co*,JVMCI CompilerT*,"
                       "Sweeper thread,",
                       "CompileBroker::compiler_thread_loop,"
                       "CompileBroker::invoke_compiler_on_method,NMethodSweeper::sweep*,"},
    [PART_GC] = {"gc", "GC",
                 "GC Thread#*,G1 Conc#*,G1 Refine#*,G1 Main Marker,G1 Service,G1 Young RemSet*,"
                 "ParGC Thread#*,CMS Main Thread,CMS Thread#*,ZWorker*,ZDriver*,ZDirector,ZStat,"
                 "ZUnmapper,ZUncommitter,XWorker*,XDriver,XDirector,Shenandoah *,",
                 "GCTaskThread::run,GangWorker::loop,WorkerThread::run,ConcurrentGCThread::run,"
                 "ConcurrentMarkThread::run,ConcurrentG1RefineThread::run,"
                 "ConcurrentMarkSweepThread::run,VM_GC_*,VM_GenCollect*,VM_Serial*,VM_Parallel*,"
                 "VM_G1*,VM_CGC_*,VM_CMS_*,VM_CollectForMetadata*,VM_ZOperation::*,"
                 "VM_XOperation::*,VM_Shenandoah*,GenCollectedHeap::do_collection,"
                 "DefNewGeneration::collect,PSScavenge::invoke*,PSParallelCompact::invoke*,"
                 "G1CollectedHeap::do_collection*,"},
};

struct jvm_part_row {
    const char *part;
    struct real_cell pct;
    struct number_cell cpu_ns;
    const char *heading;
};

static const struct column columns[] = {
    DATA_COLUMN(jvm_part_row, part, COLUMN_TEXT),
    SCREEN_COLUMN(jvm_part_row, heading, "Part", COLUMN_TEXT),
    COLUMN(jvm_part_row, pct, "Share", COLUMN_PERCENT),
    COLUMN(jvm_part_row, cpu_ns, "CPU time", COLUMN_DURATION),
};

struct jvm_split {
    const struct profile *profile;
    uint8_t *of_stack, *of_thread; /* enum jvm_part */
    struct jvm_process {
        uint64_t cpu_ns[PART_COUNT];
        bool is_jvm;
    } * processes; /* by their first threads */
};

static enum jvm_part part_of_function(const struct profile *profile,
                                      const struct function *function)
{
    if (function->language == LANGUAGE_JAVA)
        return PART_APPLICATION;
    if (!module_is_jvm(&profile->modules.items[function->module]))
        return PART_NONE;
    AUTO_BUFFER struct buffer bare = {0};
    bare_name_append(&bare, function->name);
    enum jvm_part part = PART_GC;
    while (part > PART_OTHER && !name_is_listed(parts[part].functions, buffer_string(&bare)))
        part--;
    return part;
}

static void judge_stacks(struct jvm_split *split)
{
    const struct profile *profile = split->profile;
    AUTO_FREE uint8_t *of_function = NEW_ARRAY(uint8_t, profile->functions.count);
    for (size_t i = 0; i < profile->functions.count; i++)
        of_function[i] = part_of_function(profile, &profile->functions.items[i]);
    for (uint32_t stack = STACK_DAMAGED + 1; stack < profile->stacks.count; stack++) {
        const struct frame *frame = stack_frame(profile, stack);
        const uint8_t own = profile->modules.items[frame->module].kind == MODULE_JIT
                                ? PART_APPLICATION
                                : of_function[frame_outermost(profile, frame)->function];
        split->of_stack[stack] = MAX(own, split->of_stack[profile->stacks.items[stack].parent]);
    }
}

static void judge_threads(struct jvm_split *split)
{
    for (size_t i = 0; i < split->profile->threads.count; i++)
        for (enum jvm_part part = PART_COMPILER; part < PART_COUNT; part++)
            if (name_is_listed(parts[part].threads, split->profile->threads.items[i].name))
                split->of_thread[i] = part;
}

static bool is_in_jvm(const struct profile *profile, uint32_t stack)
{
    for (; stack > STACK_DAMAGED; stack = profile->stacks.items[stack].parent)
        if (module_is_jvm(&profile->modules.items[stack_frame(profile, stack)->module]))
            return true;
    return false;
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    struct jvm_split *split = context;
    struct jvm_process *process =
        &split->processes[split->profile->threads.items[sample->thread].first_of_process];
    const uint8_t part = MAX(split->of_stack[sample->stack], split->of_thread[sample->thread]);
    process->is_jvm = process->is_jvm || is_in_jvm(split->profile, sample->stack);
    if (!sample->hidden)
        process->cpu_ns[MAX(part, PART_OTHER)] += sample->cost.weight;
}

/* Without callers, the native code of Java's threads could not be told from the JVM's own. */
static bool can_split(const struct query *query)
{
    const struct profile *profile = query->profile;
    bool has_callers = true;
    VECTOR_EACH (input, &profile->inputs)
        has_callers &= input->header->call_graph != CALL_GRAPH_NONE;
    return profile_has_jvm(profile) && has_callers &&
           profile->events.items[query->event].is_cpu_time;
}

/* Returns their sum. */
static uint64_t sum_parts(const struct query *query, uint64_t cpu_ns[PART_COUNT])
{
    const struct profile *profile = query->profile;
    AUTO_FREE uint8_t *of_stack = NEW_ARRAY(uint8_t, profile->stacks.count);
    AUTO_FREE uint8_t *of_thread = NEW_ARRAY(uint8_t, profile->threads.count);
    AUTO_FREE struct jvm_process *processes = NEW_ARRAY(struct jvm_process, profile->threads.count);
    struct jvm_split split = {profile, of_stack, of_thread, processes};
    judge_stacks(&split);
    judge_threads(&split);
    query_each_sample(query, query->event, add_sample, &split);
    uint64_t total_ns = 0;
    for (size_t i = 0; i < profile->threads.count; i++) {
        for (size_t part = 0; processes[i].is_jvm && part < PART_COUNT; part++) {
            cpu_ns[part] += processes[i].cpu_ns[part];
            total_ns += processes[i].cpu_ns[part];
        }
    }
    return total_ns;
}

struct table *jvm_parts_table(struct arena *arena, const struct query *query)
{
    static const enum jvm_part order[] = {PART_APPLICATION, PART_GC, PART_COMPILER, PART_OTHER};
    uint64_t cpu_ns[PART_COUNT] = {0};
    const uint64_t total_ns = can_split(query) ? sum_parts(query, cpu_ns) : 0;
    if (!total_ns)
        return NULL;
    struct table *table = TABLE_CREATE(arena, columns);
    for (const enum jvm_part *part = order; part < order + ARRAY_COUNT(order); part++)
        TABLE_ADD(table, jvm_part_row, parts[*part].name,
                  real_cell(100.0 * (double)cpu_ns[*part] / (double)total_ns),
                  number_cell(cpu_ns[*part]), parts[*part].heading);
    return table;
}

void jvm_parts_print(const struct table *table, struct output *output)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < table->row_count; i++) {
        const struct jvm_part_row *row = TABLE_AT(table, jvm_part_row, i);
        buffer_printf(&text, "%s%s %.1f%%", i ? ", " : "", row->heading, cell_real(row->pct));
    }
    screen_heading(output, "The JVM's CPU time");
    screen_paragraph(output, STYLE_PLAIN, 2, "%s", buffer_string(&text));
}
