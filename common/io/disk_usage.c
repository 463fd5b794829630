#include "common/io/disk_usage.h"

#include "common/base/text.h"
#include "common/profile/passes.h"
#include "common/query/filter.h"

struct disk_pass {
    struct disk_usages *usages;
    const struct query *query;
    uint64_t *watched_ns;  /* by host */
    struct id_map numbers; /* by host and name: an index plus one */
};

static struct disk_usage *disk_of(struct disk_pass *pass, uint32_t host, const char *name)
{
    struct disk_usages *usages = pass->usages;
    const uint32_t known = interner_add(&usages->names, name, strlen(name));
    const uint32_t number =
        id_map_intern(&pass->numbers, key_pair(host, known), (uint32_t)usages->disks.count + 1);
    if (number > usages->disks.count)
        vector_push(&usages->disks, (struct disk_usage){interner_key(&usages->names, known), host});
    return &usages->disks.items[number - 1];
}

static void add_requests(struct disk_requests *sum, const struct disk_requests *part, double share)
{
    sum->count += share_of(part->count, share);
    sum->bytes += share_of(part->bytes, share);
    sum->wait_ns += share_of(part->wait_ns, share);
}

static void on_disks(void *context, const struct input *input, const void *decoded)
{
    struct disk_pass *pass = context;
    const struct io_disks_record *record = decoded;
    const double share = filter_share(pass->query, input, record->from_ns, record->to_ns);
    pass->watched_ns[input->first_of_host] +=
        filter_overlap_ns(pass->query, input, record->from_ns, record->to_ns);
    for (size_t i = 0; share > 0 && i < record->disks.count; i++) {
        const struct disk_load *load = &record->disks.items[i];
        struct disk_usage *disk = disk_of(pass, input->first_of_host, load->name);
        disk->busy_ns += share_of(load->busy_ns, share);
        for (size_t j = 0; j < load->requests.count; j++) {
            const struct disk_requests *requests = &load->requests.items[j];
            if (requests->operation < IO_OPERATION_COUNT)
                add_requests(&disk->requests[requests->operation], requests, share);
        }
    }
}

struct disk_requests disk_total(const struct disk_usage *disk)
{
    struct disk_requests total = {0};
    for (size_t i = 0; i < IO_OPERATION_COUNT; i++)
        add_requests(&total, &disk->requests[i], 1);
    return total;
}

static int compare_disks(const void *left, const void *right)
{
    const struct disk_usage *a = left, *b = right;
    return COMPARE(disk_total(b).wait_ns, disk_total(a).wait_ns) ?:
           strcmp(a->name, b->name) ?: COMPARE(a->host, b->host);
}

struct error *disk_usages_init(struct disk_usages *usages, const struct query *query)
{
    const struct profile *profile = query->profile;
    *usages = (struct disk_usages){0};
    if (!profile_has_records(profile, RECORD_IO_DISKS))
        return error_no_data("%s has nothing on disks. Record them with: krecord --io",
                             profile_name(profile));
    AUTO_FREE uint64_t *watched_ns = NEW_ARRAY(uint64_t, profile->inputs.count);
    struct disk_pass pass = {usages, query, watched_ns};
    profile_each_record(profile, &(struct record_handler){&io_disks_schema, on_disks}, 1, &pass);
    id_map_deinit(&pass.numbers);
    for (size_t host = 0; host < profile->inputs.count; host++)
        usages->watched_ns = MAX(usages->watched_ns, watched_ns[host]);
    VECTOR_EACH (disk, &usages->disks)
        disk->watched_ns = watched_ns[disk->host];
    vector_sort(&usages->disks, compare_disks);
    return usages->watched_ns ? NULL : filter_explain_empty(query, "readings of the disks");
}

void disk_usages_deinit(struct disk_usages *usages)
{
    vector_deinit(&usages->disks);
    interner_deinit(&usages->names);
}

/* The kernel counts busy time in whole ticks, which may add up to more than there was. */
double disk_busy_pct(const struct disk_usage *disk)
{
    return 100 * (double)MIN(disk->busy_ns, disk->watched_ns) / (double)disk->watched_ns;
}

double disk_queue_depth(const struct disk_usage *disk)
{
    return (double)disk_total(disk).wait_ns / (double)disk->watched_ns;
}

bool disk_served(const struct disk_usage *disk, const struct io_flows *flows,
                 const struct io_flow *flow)
{
    return flow->key.host == disk->host &&
           string_equal(io_target_of(flows, flow)->name, disk->name);
}
