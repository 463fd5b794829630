/* Tells which CPython an image holds, from what it exports and what it has in its data. */
#pragma once

#include "record/python/cpython/frames.h"
#include "record/python/cpython/layouts.h"

/* Each member is the address of a symbol, or 0. */
struct python_exports {
    __u64 runtime, code_type, version;
    __u64 since_3_8, since_3_9, since_3_10;
    __u64 without_gil;
};

#define PYTHON_EXPORTS(EXPORT)         \
    EXPORT(runtime, _PyRuntime)        \
    EXPORT(code_type, PyCode_Type)     \
    EXPORT(version, Py_Version)        \
    EXPORT(since_3_8, Py_RunMain)      \
    EXPORT(since_3_9, PyFrame_GetCode) \
    EXPORT(since_3_10, Py_NewRef)      \
    EXPORT(without_gil, _Py_DecRefShared)

enum python_build {
    PYTHON_BUILD_KNOWN,
    PYTHON_BUILD_TOO_OLD,
    PYTHON_BUILD_TOO_NEW,
    PYTHON_BUILD_UNRELEASED,
    PYTHON_BUILD_WITHOUT_GIL,
    PYTHON_BUILD_STRANGE,
};

static inline bool python_look_up_offsets(const void *memory, struct python_runtime *runtime)
{
    struct python_thread_offsets *threads = &runtime->layout.threads;
    __u16 *const offsets[] = {&threads->first_interpreter,
                              &threads->next_interpreter,
                              &threads->first,
                              &threads->next,
                              &threads->id,
                              &threads->frame};
    const __u64 cookie = 0x7970677562656478; /* "xdebugpy" */
    __u64 word = 0;
    if (!python_read(memory, runtime->address, &word, sizeof(word)) || word != cookie)
        return false;
    for (unsigned i = 0; i < sizeof(offsets) / sizeof(offsets[0]); i++) {
        if (!python_read(memory, runtime->address + *offsets[i], &word, sizeof(word)) || word >> 16)
            return false;
        *offsets[i] = (__u16)word;
    }
    return true;
}

static inline enum python_build python_identify(const void *memory,
                                                const struct python_exports *exports,
                                                struct python_runtime *runtime)
{
    const __u32 final_release = 0xf;
    __u64 version = 0, code_bytes = 0;
    if (exports->version && !python_read(memory, exports->version, &version, sizeof(version)))
        return PYTHON_BUILD_STRANGE;
    const __u64 minor = exports->version      ? (version >> 16) - 0x300
                        : exports->since_3_10 ? 10
                        : exports->since_3_9  ? 9
                        : exports->since_3_8  ? 8
                                              : 0;
    if (minor < PYTHON_OLDEST_MINOR)
        return PYTHON_BUILD_TOO_OLD;
    if (minor > PYTHON_NEWEST_MINOR)
        return PYTHON_BUILD_TOO_NEW;
    if (exports->without_gil)
        return PYTHON_BUILD_WITHOUT_GIL;
    if (exports->version && (version >> 4 & 0xf) != final_release)
        return PYTHON_BUILD_UNRELEASED;
    runtime->address = exports->runtime;
    runtime->code_type = exports->code_type;
    runtime->layout = python_layouts[minor - PYTHON_OLDEST_MINOR];
    const bool is_as_known =
        exports->runtime && exports->code_type &&
        python_read(memory, exports->code_type + PYTHON_TYPE_SIZE, &code_bytes,
                    sizeof(code_bytes)) &&
        code_bytes == runtime->layout.code_bytes &&
        (minor < PYTHON_FIRST_MINOR_WITH_OFFSETS || python_look_up_offsets(memory, runtime));
    return is_as_known ? PYTHON_BUILD_KNOWN : PYTHON_BUILD_STRANGE;
}
