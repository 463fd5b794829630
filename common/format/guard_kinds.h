/* The numbers that guards' records hold. They stand apart, as the injected library uses them too.
 */
#pragma once

enum guard_mode {
    GUARD_OFF,
    GUARD_SAMPLE,
    GUARD_ALL
};

enum memory_error_kind {
    MEMORY_OVERFLOW,
    MEMORY_UNDERFLOW,
    MEMORY_USE_AFTER_FREE,
    MEMORY_DOUBLE_FREE,
    MEMORY_INVALID_FREE,
    MEMORY_ERROR_KIND_COUNT
};

enum memory_access {
    MEMORY_ACCESS_UNKNOWN,
    MEMORY_READ,
    MEMORY_WRITE,
    MEMORY_FREE,
    MEMORY_ACCESS_COUNT
};

/* The last two come after the fact, from bytes that changed beside the block. */
enum error_moment {
    CAUGHT_AT_ACCESS,
    CAUGHT_AT_SYSTEM_CALL,
    CAUGHT_AT_FREE,
    CAUGHT_AT_EXIT,
    ERROR_MOMENT_COUNT
};
