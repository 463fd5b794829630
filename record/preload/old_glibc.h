/*
 * The library is copied to servers whose glibc is older than the one it was built with, so it asks
 * for nothing newer than 2.17. Versions are chosen in each object file: every one includes this.
 */
#pragma once

#ifdef __x86_64__
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#else
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#endif

/* Calls of `name` go to the first version of `exported`. */
#define BIND_TO_FIRST_VERSION(name, exported) \
    __asm__(".symver " #name "," #exported "@" FIRST_GLIBC_VERSION)

/* glibc 2.34 moved these into libc, and gave them a new version with the same meaning. */
BIND_TO_FIRST_VERSION(dladdr, dladdr);
BIND_TO_FIRST_VERSION(dlerror, dlerror);
BIND_TO_FIRST_VERSION(dlopen, dlopen);
BIND_TO_FIRST_VERSION(dlsym, dlsym);
BIND_TO_FIRST_VERSION(dlvsym, dlvsym);
BIND_TO_FIRST_VERSION(pthread_testcancel, pthread_testcancel);

/* From 2.38 the headers rename these. */
BIND_TO_FIRST_VERSION(__isoc23_strtol, strtol);
BIND_TO_FIRST_VERSION(__isoc23_strtoull, strtoull);
