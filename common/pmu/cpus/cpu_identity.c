#include "common/pmu/cpus/cpu_identity.h"

#include "common/base/text.h"

/* What follows "KEY : " on the first such line, to the end of the text; or "". */
static const char *find_value(const char *cpuinfo, const char *key)
{
    for (const char *line = cpuinfo; *line; line += *line == '\n') {
        if (string_starts_with(line, key)) {
            const char *colon = line + strlen(key);
            colon += strspn(colon, " \t");
            if (*colon == ':')
                return colon + 1 + strspn(colon + 1, " ");
        }
        line += strcspn(line, "\n");
    }
    return "";
}

static uint32_t find_number(const char *cpuinfo, const char *key)
{
    return (uint32_t)strtoul(find_value(cpuinfo, key), NULL, 10);
}

struct cpu_identity cpu_identity_parse(const char *cpuinfo)
{
    const char *vendor = find_value(cpuinfo, "vendor_id");
    return (struct cpu_identity){
        .vendor = string_starts_with(vendor, "GenuineIntel")   ? VENDOR_INTEL
                  : string_starts_with(vendor, "AuthenticAMD") ? VENDOR_AMD
                  : string_starts_with(vendor, "HygonGenuine") ? VENDOR_AMD
                                                               : VENDOR_UNKNOWN,
        .family = find_number(cpuinfo, "cpu family"),
        .model = find_number(cpuinfo, "model"),
        .stepping = find_number(cpuinfo, "stepping"),
    };
}

bool cpuinfo_has_flag(const char *cpuinfo, const char *flag)
{
    for (const char *word = find_value(cpuinfo, "flags"); *word && *word != '\n';) {
        const size_t size = strcspn(word, " \n");
        if (size == strlen(flag) && string_starts_with(word, flag))
            return true;
        word += size + strspn(word + size, " ");
    }
    return false;
}
