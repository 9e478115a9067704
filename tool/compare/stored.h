/* Compares two results files, cell by cell. */
#ifndef TOOL_COMPARE_STORED_H
#define TOOL_COMPARE_STORED_H

#include "compare/comparison.h"

/* A new comparison. Null if the files are complete but have no cell in common. */
json_t *compare_stored(const char *old_path, const result_set *old, const char *new_path,
                       const result_set *new, double threshold, fault *why);

#endif
