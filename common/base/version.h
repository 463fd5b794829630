/* The product's version. The build and the packages read it from here. */
#pragma once

#define KPROF_VERSION "1.1.0"
