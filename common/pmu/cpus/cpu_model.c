#include "common/pmu/cpus/cpu_model.h"

#include "common/base/text.h"
#include "common/pmu/cpus/families.h"

struct cpu_model cpu_model_find(const struct pmu_record *pmu)
{
    static model_finder *const families[] = {kunpeng_model, arm_model, intel_model, amd_model};
    for (size_t i = 0; i < ARRAY_COUNT(families); i++) {
        const struct cpu_model model = families[i](pmu);
        if (model.name)
            return model;
    }
    return (struct cpu_model){"an unknown CPU", 0, {generic_counters}};
}

const struct counter_definition *cpu_model_counter_at(const struct cpu_model *model, size_t index)
{
    for (size_t table = 0; table < MODEL_TABLES; table++) {
        for (const struct counter_definition *at = model->counters[table]; at && at->name; at++) {
            if (index-- == 0)
                return at;
        }
    }
    return NULL;
}

const struct counter_definition *cpu_model_counter(const struct cpu_model *model, const char *name)
{
    const struct counter_definition *counter;
    for (size_t i = 0; (counter = cpu_model_counter_at(model, i)); i++) {
        if (string_equal(counter->name, name))
            break;
    }
    return counter;
}

static const char *find_formula(const struct formula_definition *table, const char *name)
{
    for (; table && table->name; table++) {
        if (string_equal(table->name, name))
            return table->formula;
    }
    return NULL;
}

const char *cpu_model_formula(const struct cpu_model *model, const char *name)
{
    for (size_t table = 0; table < MODEL_TABLES; table++) {
        const char *formula = find_formula(model->formulas[table], name);
        if (formula)
            return formula;
    }
    return find_formula(generic_formulas, name);
}

struct model_evaluation {
    const struct cpu_model *model;
    name_resolver *count;
    void *context;
};

static double resolve(void *context, const char *name)
{
    const struct model_evaluation *evaluation = context;
    if (string_equal(name, "width"))
        return evaluation->model->width;
    const char *formula = cpu_model_formula(evaluation->model, name);
    return formula ? formula_evaluate(formula, resolve, context)
                   : evaluation->count(evaluation->context, name);
}

double cpu_model_evaluate(const struct cpu_model *model, const char *name, name_resolver *count,
                          void *context)
{
    return resolve(&(struct model_evaluation){model, count, context}, name);
}
