/* One of several even parts of a run. The parts depend on the cases alone, not on the machine. */
#ifndef TOOL_SHARD_H
#define TOOL_SHARD_H

#include "sources/case_list.h"

typedef struct shard {
    int64_t index, count; /* from 1; a count of 0 means the whole */
} shard;

/* Removes the cases of the other shards. */
bool shard_apply(shard wanted, case_list *cases, fault *why);

#endif
