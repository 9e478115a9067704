/* Divides a run into shards of about equal cost. They depend only on the cases, not the machine. */
#ifndef TOOL_SHARD_H
#define TOOL_SHARD_H

#include "sources/case_list.h"

typedef struct shard {
    int64_t index, count; /* the index starts at 1; a count of 0 means the whole run */
} shard;

/* Removes the cases of the other shards. */
bool shard_apply(shard wanted, case_list *cases, fault *why);

#endif
