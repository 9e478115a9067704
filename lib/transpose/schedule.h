/* How the CPU carries out a strided copy: as a matrix, cut into blocks, under a nest of loops. */
#ifndef OM_TRANSPOSE_SCHEDULE_H
#define OM_TRANSPOSE_SCHEDULE_H

#include "transpose/kernels.h"
#include "transpose/matrix.h"

enum {
    OM_MAX_LOOPS = OM_MAX_RANK + 3,
    OM_LONG_ROW_BYTES = 2048, /* a streamed row this long can afford ragged ends */
    OM_MAX_BLOCK_SIDE = 1024,
    OM_MAX_PACKED_ROWS = 256,
    OM_PACK_ROOM = 24 << 10,
    OM_STAGE_BYTES = 32 << 10,
};

/* A side of the matrix: axes that follow one another in one tensor, and so act there as one. In the
 * other tensor, position p is at p / period * stride + rows[p % period]. The table goes on past its
 * first period, so that any block finds all its rows in one piece. */
typedef struct om_side {
    int64_t length, step;
    int64_t period, stride;
    int64_t block, least; /* the usual and the shortest length of a block */
    bool cut_freely;      /* or only at the multiples of the block */
    int64_t rows[OM_MAX_PERIOD + OM_MAX_BLOCK_SIDE + OM_CACHE_LINE];
} om_side;

typedef enum om_store_mode {
    OM_STORE_CACHED,
    OM_STORE_STREAMED,            /* the kernel writes past the caches */
    OM_STORE_STAGED,              /* it writes to a buffer, which is streamed out in whole lines */
    OM_STORE_STREAMED_IF_ALIGNED, /* one of the two, as the output's address allows */
} om_store_mode;

typedef struct om_schedule {
    om_block_fn *kernel;
    om_pack_fn *pack; /* if not null, a block is first copied to rows `pack_pitch` apart */
    const om_move_kernels *moves;
    int64_t size, bytes; /* of an element, with any axis folded in, and of them all */
    om_store_mode mode;
    bool prefetch;
    int64_t input_runs;    /* if not 0, the rows of a block join up into so many runs */
    bool packed_output;    /* so is its output, and the table of its rows may be cut short */
    bool rows_align_alike; /* output rows are whole cache lines apart */
    int64_t slice, pitch;  /* how many output rows the buffer takes at a time, and how far apart */
    int64_t pack_pitch;
    bool across;        /* as in om_block */
    om_copy_axis batch; /* a loop of which a block holds `copies` turns */
    int64_t copies;
    /* Innermost first. Three of them count blocks: along each side, and along the batch. */
    int loop_count, x_loop, y_loop, batch_loop;
    om_copy_axis loops[OM_MAX_LOOPS];
    om_side x, y;
    om_pattern pattern;
} om_schedule;

/* `cache_bytes` is how much of the input and output together may stay in cache. */
void om_schedule_copy(om_schedule *schedule, const om_copy_layout *layout, om_isa isa,
                      int64_t cache_bytes);

void om_run_schedule(const om_schedule *schedule, char *out, const char *in);

#endif
