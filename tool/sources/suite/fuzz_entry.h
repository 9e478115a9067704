/* The `fuzz` key of a suite's entry. */
#ifndef TOOL_FUZZ_ENTRY_H
#define TOOL_FUZZ_ENTRY_H

#include "sources/fuzz/fuzzer.h"
#include "sources/suite/document.h"

typedef struct fuzz_entry {
    fuzz_space space;
    /* Tensors to use as the first samples, if the seed and the probability are the defaults. */
    const yaml_node_t *first;
} fuzz_entry;

bool fuzz_entry_read(const document *doc, const yaml_node_t *mapping, fuzz_entry *entry);

/* The entry of `first` to use for a sample, or null if the sample is to be drawn. */
const yaml_node_t *fuzz_entry_listed(const document *doc, const fuzz_entry *entry,
                                     const fuzz_options *options, int64_t index);

#endif
