/* Which events are asked of the kernel, on mock /sys trees: by -e, and by the counters' plans. */
#include "tests/unit/support/unit.h"

#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "common/pmu/event_spec.h"
#include "common/pmu/vendor_events.h"
#include "record/counters/branch_sampling.h"

#include <stdio.h>
#include <sys/stat.h>

#define DEVICES "sys/bus/event_source/devices/"

struct mock {
    char root[32];
    struct machine machine;
};

static void put(const struct mock *mock, const char *directory, const char *name, const char *text)
{
    AUTO_FREE char *path = string_format("%s/%s/%s", mock->root, directory, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static void mock_begin(struct mock *mock)
{
    *mock = (struct mock){"/tmp/kprof-sysfs-XXXXXX"};
    assert_non_null(mkdtemp(mock->root));
    put(mock, DEVICES "software", "type", "1");
}

static void mock_end(struct mock *mock)
{
    machine_deinit(&mock->machine);
    struct subprocess removal = {(const char *const[]){"rm", "-r", mock->root, NULL}};
    assert_ok(subprocess_run(&removal));
    subprocess_deinit(&removal);
}
#define AUTO_MOCK CLEANUP(mock_end)

static void mock_arm(struct mock *mock, const char *midr, const char *slots)
{
    const char *pmu = DEVICES "armv8_pmuv3_0";
    mock_begin(mock);
    put(mock, "sys/devices/system/cpu/cpu0/regs/identification", "midr_el1", midr);
    put(mock, pmu, "type", "8");
    put(mock, pmu, "cpus", "0-3");
    put(mock, pmu, "caps/slots", slots);
    put(mock, pmu, "format/event", "config:0-15");
    put(mock, pmu, "events/br_retired", "event=0x0021");
    put(mock, pmu, "events/br_mis_pred", "event=0x0010");
    put(mock, pmu, "events/stall_backend", "event=0x0024");
    machine_init(&mock->machine, mock->root);
}

static void put_x86_pmu(const struct mock *mock, const char *pmu, const char *type,
                        size_t slot_events)
{
    static const char *const names[] = {"retiring",  "bad-spec",      "fe-bound",  "be-bound",
                                        "heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"};
    put(mock, pmu, "type", type);
    put(mock, pmu, "format/event", "config:0-7,32-35");
    put(mock, pmu, "format/umask", "config:8-15");
    put(mock, pmu, "format/edge", "config:18");
    put(mock, pmu, "format/ldlat", "config1:0-15");
    put(mock, pmu, "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
    if (slot_events)
        put(mock, pmu, "events/slots", "event=0x00,umask=0x4");
    for (size_t i = 0; i < slot_events; i++) {
        AUTO_FREE char *name = string_format("events/topdown-%s", names[i]);
        AUTO_FREE char *terms = string_format("event=0x00,umask=0x8%zu", i);
        put(mock, pmu, name, terms);
    }
}

enum layout {
    ONE_PMU,
    WITH_SMT,
    HYBRID
};

static void mock_x86(struct mock *mock, uint32_t family, uint32_t model, size_t slot_events,
                     enum layout layout)
{
    mock_begin(mock);
    AUTO_FREE char *cpuinfo = string_format(
        "processor\t: 0\nvendor_id\t: %s\ncpu family\t: %u\nmodel name\t: 1\nmodel\t\t: %u\n"
        "stepping\t: 7",
        family == 6 ? "GenuineIntel" : "AuthenticAMD", family, model);
    put(mock, "proc", "cpuinfo", cpuinfo);
    put(mock, "sys/devices/system/cpu/smt", "active", layout == WITH_SMT ? "1" : "0");
    put_x86_pmu(mock, layout == HYBRID ? DEVICES "cpu_core" : DEVICES "cpu", "4", slot_events);
    if (layout == HYBRID) {
        put_x86_pmu(mock, DEVICES "cpu_atom", "10", 0);
        put(mock, DEVICES "cpu_core", "cpus", "0-3");
        put(mock, DEVICES "cpu_atom", "cpus", "4-5");
    }
    machine_init(&mock->machine, mock->root);
}

static struct error *find_tracepoint(const char *system, const char *name, uint64_t *id)
{
    *id = 300;
    return string_equal(system, "sched") && string_equal(name, "sched_switch")
               ? NULL
               : error_failed("no such tracepoint");
}

static struct error *try_events(const struct mock *mock, const char *list)
{
    AUTO_EVENT_SPECS event_spec_vector specs = {0};
    return event_specs_parse(&mock->machine, list, find_tracepoint, &specs);
}

static void assert_event(const struct event_spec *spec, size_t variant, uint32_t type,
                         uint64_t config)
{
    assert_int_equal(spec->variants.items[variant].attr.type, type);
    assert_int_equal(spec->variants.items[variant].attr.config, config);
}

TEST(every_form_of_event_is_encoded)
{
    AUTO_MOCK struct mock mock;
    mock_x86(&mock, 0x19, 0x11, 0, ONE_PMU);
    AUTO_EVENT_SPECS event_spec_vector specs = {0};
    assert_ok(event_specs_parse(&mock.machine,
                                "cpu-cycles:u,cpu/event=0x1a0,umask=0x1e,edge,period=7/k,r1a8:pp,"
                                "mem-loads,LLC-load-misses,sched:sched_switch,faults",
                                find_tracepoint, &specs));
    const struct event_spec *spec = specs.items;
    assert_int_equal(specs.count, 7);
    assert_string_equal(spec[0].name, "cycles:u");
    assert_true(spec[0].role == EVENT_CYCLES && spec[0].variants.items->attr.exclude_kernel);
    assert_event(&spec[1], 0, 4, 0x100041ea0);
    assert_true(spec[1].variants.items->attr.exclude_user);
    assert_int_equal(spec[1].variants.items->attr.sample_period, 7);
    assert_event(&spec[2], 0, 4, 0x1a8);
    assert_true(spec[2].variants.items->attr.precise_ip == 2 && !spec[2].has_scope);
    assert_event(&spec[3], 0, 4, 0x1cd);
    assert_int_equal(spec[3].variants.items->attr.config1, 3);
    assert_event(&spec[4], 0, PERF_TYPE_HW_CACHE, 0x10002);
    assert_event(&spec[5], 0, PERF_TYPE_TRACEPOINT, 300);
    assert_event(&spec[6], 0, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
}

TEST(a_hybrid_part_gets_an_event_for_each_kind_of_core)
{
    AUTO_MOCK struct mock mock;
    mock_x86(&mock, 6, 0x97, 8, HYBRID);
    AUTO_EVENT_SPECS event_spec_vector specs = {0};
    assert_ok(event_specs_parse(&mock.machine, "instructions,slots", find_tracepoint, &specs));
    assert_event(specs.items, 0, PERF_TYPE_HARDWARE, 0x400000001);
    assert_event(specs.items, 1, PERF_TYPE_HARDWARE, 0xa00000001);
    assert_int_equal(specs.items->variants.items[1].cpus->items[0], 4);
    assert_int_equal(specs.items[1].variants.count, 1);
}

TEST(bad_events_are_explained)
{
    AUTO_MOCK struct mock mock;
    mock_x86(&mock, 6, 0x55, 0, ONE_PMU);
    assert_error(try_events(&mock, "cylces"), "Did you mean 'cycles'?");
    assert_error(try_events(&mock, "cpu/mem-load/"), "Did you mean 'mem-loads'?");
    assert_error(try_events(&mock, "cpx/event=1/"), "Did you mean 'cpu'?");
    assert_error(try_events(&mock, "cpu/umask=0x100/"), "does not fit");
    assert_error(try_events(&mock, "cpu/umask=-1/"), "needs a number");
    assert_error(try_events(&mock, "cpu/event=1"), "must end with a slash");
    assert_error(try_events(&mock, "cycles:x"), "not a modifier");
    assert_error(try_events(&mock, "cycles,"), "empty entry");
}

TEST(the_lack_of_a_pmu_has_its_cause)
{
    AUTO_MOCK struct mock mock;
    mock_begin(&mock);
    machine_init(&mock.machine, "/nonexistent");
    assert_error(try_events(&mock, "cycles"), "Mount sysfs");
    machine_deinit(&mock.machine);
    machine_init(&mock.machine, mock.root);
    assert_error(try_events(&mock, "r11"), "the kernel found no PMU");
    machine_deinit(&mock.machine);
    put(&mock, "proc", "cpuinfo", "flags\t\t: fpu hypervisor sse");
    machine_init(&mock.machine, mock.root);
    assert_error(try_events(&mock, "cpu/event=1/"), "hypervisor exposes no PMU");
    assert_ok(try_events(&mock, "cpu-clock"));
}

static bool fits_anything(UNUSED const struct pmu *pmu, UNUSED const struct perf_event_attr *attrs,
                          UNUSED size_t count)
{
    return true;
}

static bool fits_seven(UNUSED const struct pmu *pmu, UNUSED const struct perf_event_attr *attrs,
                       size_t count)
{
    return count <= 7;
}

static bool fits_two(UNUSED const struct pmu *pmu, UNUSED const struct perf_event_attr *attrs,
                     size_t count)
{
    return count <= 2;
}

static bool unprivileged(UNUSED const struct pmu *pmu, const struct perf_event_attr *attrs,
                         UNUSED size_t count)
{
    return !(attrs->config & 1 << 21);
}

static bool no_branch_stack(UNUSED const struct pmu *pmu, const struct perf_event_attr *attrs,
                            UNUSED size_t count)
{
    return !attrs->branch_sample_type;
}

/* The configs in hex, generic ones after a "g", and groups parted by "|". */
static void assert_plan(const struct mock *mock, size_t pmu, struct plan_request request,
                        const char *expected)
{
    CLEANUP(pmu_plan_deinit) struct pmu_plan plan;
    request.fits = request.fits ?: fits_anything;
    pmu_plan_init(&plan, &mock->machine, &mock->machine.pmus.items[pmu], &request);
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s:", plan.model.name);
    VECTOR_EACH (group, &plan.groups) {
        buffer_append_string(&text, group == plan.groups.items ? "" : " |");
        VECTOR_EACH (attr, &group->attrs) {
            assert_true(attr->type == PERF_TYPE_HARDWARE || attr->type == plan.pmu->type);
            buffer_printf(&text, " %s%llx", attr->type == PERF_TYPE_HARDWARE ? "g" : "",
                          attr->config);
        }
    }
    assert_string_equal(buffer_string(&text), expected);
}

#define LEVEL(level) ((struct plan_request){(level)})
#define BRANCHES ((struct plan_request){.branches = true})

TEST(kunpeng_events)
{
    AUTO_MOCK struct mock mock;
    mock_arm(&mock, "0x00000000481fd010", "0x0");
    assert_plan(&mock, 0, LEVEL(1), "Kunpeng 920: 11 8 1b 2014");
    assert_plan(
        &mock, 0, LEVEL(3),
        "Kunpeng 920: 11 8 1b 2014 201d 10 2013 7001 7004 7005 7006 7007 7002 7003 30 2e 27 "
        "28 1001 2012 1010 1013 1016 100d 2010 2004 2005 201e 2006 2007 2008");
    assert_plan(&mock, 0, BRANCHES, "Kunpeng 920: 11 8 1010 1013 1016 100d 21 10");
}

TEST(groups_leave_room_for_the_sampled_events_and_keep_bundles_whole)
{
    AUTO_MOCK struct mock mock;
    mock_arm(&mock, "0x00000000480fd010", "0x0");
    assert_plan(&mock, 0, (struct plan_request){2, .fits = fits_seven},
                "Kunpeng 920: 11 8 1b 2014 201d | 11 10 2013 | 11 7001 7004 7005");
    assert_plan(&mock, 0, (struct plan_request){1, .fits = fits_two},
                "Kunpeng 920: 11 8 | 11 1b | 11 2014");
}

TEST(other_arm_events)
{
    static const char *const cores[][3] = {
        {"0x410fd490", "0x5", "Neoverse N2: 11 3a 3b 3f 10 3e 3d 8"},
        {"0x411fd401", "0x8", "Neoverse V1: 11 3a 3b 3f 10 3e 3d 8"},
        {"0x410fd4f0", "0x8", "Neoverse V2: 11 3a 3b 3f 10 3e 3d 8"},
        {"0x410fd8e0", "0x5", "Neoverse N3: 11 3a 3b 3f 3e 3d 8162 23 8158 8160 24 8164 816a 8"},
        {"0x410fd840", "0xa", "Neoverse V3: 11 3a 3b 3f 3e 3d 8162 23 8158 8160 24 8164 816a 8"},
        {"0x413fd0c1", "0x0", "Neoverse N1: 11 8 21 10 24"},
        {"0x480fd020", "0x0", "Kunpeng (hip09): 11 8 21 10 24"},
        {"0x480fd020", "0x6", "Kunpeng (hip09): 11 3a 3b 3f 3e 3d 8"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cores); i++) {
        AUTO_MOCK struct mock mock;
        mock_arm(&mock, cores[i][0], cores[i][1]);
        assert_plan(&mock, 0, LEVEL(2), cores[i][2]);
    }
}

#define GOLDEN_COVE "Intel P-core (Golden Cove or later):"
#define PLAIN_RATES " g1 g4 g5 g7 g8 g2 g3"

TEST(x86_events)
{
    static const struct {
        uint32_t family, model, slot_events, level;
        const char *expected;
    } cores[] = {
        {6, 0x5e, 0, 2,
         "Skylake: g0 10e 2c2 19c 10d 400019c 4c2 40a6 10401c3 g5 140014a3 40004a3 2a6 4a6 g1"},
        {6, 0x55, 0, 0, "Cascade Lake: g0 1c4 1c5 2c4 2c5 8c4 8c5 g1 g4 g5"},
        {6, 0x6a, 4, 1, "Ice Lake: 400 g0 8000 8100 8200 8300 100d 104010d g1"},
        {6, 0x6a, 4, 0, "Ice Lake: g0 11c4 11c5 80c4 80c5 2c4 2c5 8c4 8c5 g1 g4 g5"},
        {6, 0x8f, 8, 2, GOLDEN_COVE " 400 g0 8000 8100 8200 8300 8400 8500 8600 8700 10ad g1"},
        {6, 0x8f, 0, 2, GOLDEN_COVE " g0" PLAIN_RATES}, /* a guest without slots */
        {6, 0xdd, 4, 2, "an Intel core without its own table: 400 g0 8000 8100 8200 8300 g1"},
        {6, 0xaf, 0, 2, "Intel E-core (Crestmont): g0 72 71 74 73 7271 8d71 473 373 g1"},
        {0x17, 0x31, 0, 2, "Zen 2: 76" PLAIN_RATES},
        {0x19, 0x01, 0, 0, "Zen 3: 76 c8 c9 d1 1000000c7 cc ca g1 g4 g5"},
        {0x19, 0x11, 0, 2,
         "Zen 4: 76 7aa c1 1000001a0 100001ea0 1000060a0 a2d6 2d6 1000000c2 1060001a0 96 g5 g1"},
        {0x1a, 0x02, 0, 2,
         "Zen 5: 76 7aa c1 1000001a0 100001ea0 1000060a0 a2d6 2d6 1000000c2 1080001a0 19f g5 g1"},
        {0x1a, 0x50, 0, 2, "an unknown CPU: g0" PLAIN_RATES},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cores); i++) {
        AUTO_MOCK struct mock mock;
        mock_x86(&mock, cores[i].family, cores[i].model, cores[i].slot_events, ONE_PMU);
        assert_plan(&mock, 0, cores[i].level ? LEVEL(cores[i].level) : BRANCHES, cores[i].expected);
    }
}

TEST(skylake_counts_its_sibling_only_where_it_may)
{
    AUTO_MOCK struct mock mock;
    mock_x86(&mock, 6, 0x5e, 0, WITH_SMT);
    assert_plan(&mock, 0, LEVEL(1), "Skylake: g0 10e 2c2 19c 20010d 23c 13c g1");
    assert_plan(&mock, 0, (struct plan_request){1, .fits = unprivileged},
                "Skylake: g0 10e 2c2 19c 10d g1");
}

TEST(a_hybrid_part_has_a_plan_for_each_kind_of_core)
{
    AUTO_MOCK struct mock mock;
    mock_x86(&mock, 6, 0x97, 8, HYBRID);
    assert_plan(&mock, 0, LEVEL(1),
                GOLDEN_COVE " 400 g400000000 8000 8100 8200 8300 10ad g400000001");
    assert_plan(&mock, 1, LEVEL(1), "Intel E-core (Gracemont): ga00000000 c2 71 74 ga00000001");
}

static enum branch_source best_source(const struct mock *mock, group_test *accepts)
{
    CLEANUP(pmu_plan_deinit) struct pmu_plan plan;
    pmu_plan_init(&plan, &mock->machine, mock->machine.pmus.items,
                  &(struct plan_request){0, true, fits_anything});
    return branch_source_choose(&plan, 1, accepts);
}

TEST(the_best_branch_source_that_can_be_trusted_is_chosen)
{
    AUTO_MOCK struct mock intel, zen3, zen4, kunpeng;
    mock_x86(&intel, 6, 0x6a, 4, ONE_PMU);
    mock_x86(&zen3, 0x19, 0x01, 0, ONE_PMU);
    mock_x86(&zen4, 0x19, 0x11, 0, ONE_PMU);
    mock_arm(&kunpeng, "0x481fd010", "0x0");
    assert_int_equal(best_source(&intel, fits_anything), BRANCH_SOURCE_STACK);
    assert_int_equal(best_source(&intel, no_branch_stack), BRANCH_SOURCE_PRECISE);
    assert_int_equal(best_source(&zen4, fits_anything), BRANCH_SOURCE_STACK);
    assert_int_equal(best_source(&zen4, no_branch_stack), BRANCH_SOURCE_SKID);
    /* The kernel accepts more from these two than they can do. */
    assert_int_equal(best_source(&zen3, fits_anything), BRANCH_SOURCE_SKID);
    assert_int_equal(best_source(&kunpeng, fits_anything), BRANCH_SOURCE_SKID);
}

TEST(the_vendors_names_are_encoded_as_their_manuals_say)
{
    struct error *absence = vendor_events_require();
    const bool is_left_out = absence && strstr(absence->message, "built without");
    error_destroy(absence);
    if (is_left_out)
        skip();
    AUTO_MOCK struct mock mock;
    mock_x86(&mock, 6, 0x55, 0, ONE_PMU);
    AUTO_EVENT_SPECS event_spec_vector specs = {0};
#ifdef __x86_64__
    const char *list = "br_misp_retired.near_call:upp,UOPS_ISSUED:ANY:c=2:i=1,uops_issued:any:k";
    const uint64_t configs[] = {0x2c5, 0x280010e, 0x10e};
    assert_error(try_events(&mock, "uops_issued.no_such_mask"), "--list-events");
    assert_error(try_events(&mock, "uops_issued:u:any"), "go last");
#else
    const char *list = "exe_stall_cycle:upp,INST_RETIRED,fetch_bubble:k";
    const uint64_t configs[] = {0x7001, 0x08, 0x2014};
#endif
    assert_ok(event_specs_parse(&mock.machine, list, find_tracepoint, &specs));
    for (size_t i = 0; i < ARRAY_COUNT(configs); i++)
        assert_event(&specs.items[i], 0, 4, configs[i]);
    const struct perf_event_attr *first = &specs.items[0].variants.items->attr;
    assert_true(specs.items[0].is_hardware && first->exclude_kernel && first->precise_ip == 2);
    assert_true(specs.items[2].variants.items->attr.exclude_user);
}

int main(void)
{
#ifdef __x86_64__
    setenv("LIBPFM_FORCE_PMU", "skx", true);
#else
    setenv("LIBPFM_FORCE_PMU", "arm_kunpeng", true);
#endif
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_event_is_encoded),
        cmocka_unit_test(the_vendors_names_are_encoded_as_their_manuals_say),
        cmocka_unit_test(a_hybrid_part_gets_an_event_for_each_kind_of_core),
        cmocka_unit_test(bad_events_are_explained),
        cmocka_unit_test(the_lack_of_a_pmu_has_its_cause),
        cmocka_unit_test(kunpeng_events),
        cmocka_unit_test(groups_leave_room_for_the_sampled_events_and_keep_bundles_whole),
        cmocka_unit_test(other_arm_events),
        cmocka_unit_test(x86_events),
        cmocka_unit_test(skylake_counts_its_sibling_only_where_it_may),
        cmocka_unit_test(a_hybrid_part_has_a_plan_for_each_kind_of_core),
        cmocka_unit_test(the_best_branch_source_that_can_be_trusted_is_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
