/* libpfm4 brings a perf_event_attr of its own, so nothing here may include the kernel's. */
#include "common/pmu/vendor_events.h"

#include "common/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>

static bool describe_core_pmu(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
    *info = (pfm_pmu_info_t){.size = sizeof(*info)};
    return pfm_get_pmu_info(pmu, info) == PFM_SUCCESS && info->is_present &&
           info->type == PFM_PMU_TYPE_CORE;
}

/* The library that we run with may know more PMUs than its header did. */
#define PMU_LIMIT 4096

static struct error *unknown(struct error *error)
{
    error->system_code = ENOENT;
    return error;
}

struct error *vendor_events_require(void)
{
    pfm_pmu_info_t info;
    const bool is_ready = pfm_initialize() == PFM_SUCCESS;
    for (uint32_t pmu = 0; is_ready && pmu < PMU_LIMIT; pmu++)
        if (describe_core_pmu(pmu, &info))
            return NULL;
    return unknown(error_failed("libpfm4 does not know this CPU. A newer version may"));
}

static bool describe_event(int index, pfm_event_info_t *info)
{
    *info = (pfm_event_info_t){.size = sizeof(*info)};
    return pfm_get_event_info(index, PFM_OS_NONE, info) == PFM_SUCCESS;
}

struct error *vendor_event_encode(const char *name, struct vendor_encoding *encoding)
{
    TRY(vendor_events_require());
    struct perf_event_attr attr = {0};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof(request)};
    const int code =
        pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    pfm_event_info_t event;
    pfm_pmu_info_t pmu;
    if (code != PFM_SUCCESS && code != PFM_ERR_NOTFOUND)
        return error_usage("%s. 'krecord --list-events' shows its masks", pfm_strerror(code));
    if (code != PFM_SUCCESS || !describe_event(request.idx, &event) ||
        !describe_core_pmu(event.pmu, &pmu))
        return unknown(error_usage("there is no such event"));
    if (attr.exclude_user || attr.exclude_kernel)
        return error_usage("u and k go last, as in NAME:c=1:u");
    *encoding = (struct vendor_encoding){attr.type, attr.config, attr.config1};
    return NULL;
}

static void visit_name(const char *event, const char *mask, const char *description,
                       event_name_visitor *visit, void *context)
{
    AUTO_FREE char *name = string_format("%s%s%s", event, mask ? "." : "", mask ?: "");
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    visit(context, name, description ?: "");
}

static void visit_event(const pfm_event_info_t *event, event_name_visitor *visit, void *context)
{
    bool has_masks = false;
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        has_masks = true;
        visit_name(event->name, mask.name, mask.desc, visit, context);
    }
    if (!has_masks)
        visit_name(event->name, NULL, event->desc, visit, context);
}

void vendor_events_each(event_name_visitor *visit, void *context)
{
    AUTO_ERROR struct error *absence = vendor_events_require();
    pfm_pmu_info_t info;
    pfm_event_info_t event;
    for (uint32_t pmu = 0; !absence && pmu < PMU_LIMIT; pmu++) {
        if (!describe_core_pmu(pmu, &info))
            continue;
        for (int index = info.first_event; index >= 0; index = pfm_get_event_next(index))
            if (describe_event(index, &event))
                visit_event(&event, visit, context);
    }
}
