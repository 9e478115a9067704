/* Passes a block through a thread's buffers: its input is packed, its output is staged, or both. */
#ifndef OM_TRANSPOSE_BUFFERS_H
#define OM_TRANSPOSE_BUFFERS_H

#include "transpose/schedule.h"

/* A block, and what streaming has to know about the ends of its output rows. */
typedef struct om_copy_task {
    om_block block;
    int64_t row_bytes; /* of each row, that belong to the block. It may compute a few more */
    bool move_start, move_end; /* as in om_staged_rows */
} om_copy_task;

/* A thread's buffers, for staged output and packed input, and where their rows start. */
typedef struct om_copy_buffers {
    _Alignas(OM_CACHE_LINE) char buffer[OM_STAGE_BYTES];
    char input[OM_PACK_ROOM];
    int64_t rows[OM_MAX_BLOCK_SIDE], in_rows[OM_MAX_PACKED_ROWS];
} om_copy_buffers;

void om_prepare_buffers(om_copy_buffers *through, const om_schedule *schedule);

void om_run_buffered(const om_schedule *schedule, om_store_mode mode, const om_copy_task *batch,
                     om_copy_buffers *through);

/* A ragged end, which is part of a cache line, is written with ordinary stores. If one of those
 * misses the cache, it holds up all the stores behind it. Where two rows meet, neither is ragged.
 */
void om_prefetch_ragged_ends(const om_copy_task *of, const char *out, int64_t first, int64_t count);

#endif
