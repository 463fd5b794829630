/* Which CPU this is: all that is needed to choose its events and, later, its formulas. */
#pragma once

#include "common/base/macros.h"

/* Recordings store these numbers. */
enum cpu_vendor {
    VENDOR_UNKNOWN,
    VENDOR_INTEL,
    VENDOR_AMD, /* and Hygon, which is its family 0x18 */
    VENDOR_ARM, /* any arm64 core; the MIDR has the implementer */
};

struct cpu_identity {
    enum cpu_vendor vendor;
    uint32_t family, model, stepping; /* x86 */
    uint64_t midr;                    /* arm64 */
};

#define MIDR_IMPLEMENTER(midr) ((uint32_t)((midr) >> 24 & 0xff))
#define MIDR_VARIANT(midr) ((uint32_t)((midr) >> 20 & 0xf))
#define MIDR_PART(midr) ((uint32_t)((midr) >> 4 & 0xfff))
#define MIDR_REVISION(midr) ((uint32_t)((midr)&0xf))

/* From the text of an x86 /proc/cpuinfo. Any other text gives VENDOR_UNKNOWN. */
struct cpu_identity cpu_identity_parse(const char *cpuinfo);
bool cpuinfo_has_flag(const char *cpuinfo, const char *flag);
