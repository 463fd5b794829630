#include "common/locks/roles.h"

static const struct {
    const char *name;
    enum wait_role role;
    const char *reason;
} evidences[ROLE_EVIDENCE_COUNT] = {
#define X(id, name, role, reason) {name, role, reason},
    ROLE_EVIDENCE(X)
#undef X
};

enum wait_role evidence_role(enum role_evidence evidence)
{
    return evidences[evidence].role;
}

const char *evidence_name(enum role_evidence evidence)
{
    return evidences[evidence].name;
}

const char *evidence_reason(enum role_evidence evidence)
{
    return evidences[evidence].reason;
}

const char *wait_role_name(enum wait_role role)
{
    static const char *const names[WAIT_ROLE_COUNT] = {
        [ROLE_UNKNOWN] = "unknown",
        [ROLE_CONTENTION] = "contention",
        [ROLE_DEPENDENCY] = "dependency",
        [ROLE_IDLE] = "idle",
    };
    return names[role];
}
