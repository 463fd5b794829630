/*
 * Where no library can be injected: samples of page faults show which stacks touch memory for the
 * first time, and so make the process grow. They do not show what is freed.
 */
#pragma once

#include "record/heap/book/book.h"

struct page_faults;

/* From a collector's `start`. Leaves *faults to be destroyed even after an error. */
MUST_CHECK struct error *page_faults_create(struct heap_book *book, uint64_t interval_bytes,
                                            struct page_faults **faults);
/* NULL is allowed. */
void page_faults_destroy(struct page_faults *faults);

void page_faults_flush(struct page_faults *faults, uint64_t time_ns);
void page_faults_begin_segment(struct page_faults *faults, uint64_t time_ns);
