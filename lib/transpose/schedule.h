/* How the CPU carries out a strided copy: as a matrix, cut into blocks, under a nest of loops. */
#ifndef OM_TRANSPOSE_SCHEDULE_H
#define OM_TRANSPOSE_SCHEDULE_H

#include "transpose/kernels.h"
#include "transpose/matrix.h"

enum {
    OM_MAX_LOOPS = OM_MAX_RANK + 3,
    OM_LONG_ROW_BYTES =
        2048, /* from this length on, partial cache lines at a row's ends hardly matter */
    OM_MAX_BLOCK_SIDE = 1024,
    OM_MAX_PACKED_ROWS = 256,
    OM_PACK_ROOM = 24 << 10,
    OM_STAGE_BYTES = 32 << 10,
};

/* A side of the matrix: axes that follow one another in one tensor, and so act there as one axis.
 * Position p is at the byte offsets
 *
 *     p * step                                  in that tensor, and
 *     p / period * stride + rows[p % period]    in the other.
 *
 * `rows` goes on past its first period, so that the rows of any block are consecutive entries. */
typedef struct om_side {
    int64_t length, step;
    int64_t period, stride;
    int64_t block, least; /* the usual and the shortest length of a block */
    bool cut_freely;      /* if not, blocks may start only at multiples of `block` */
    int64_t rows[OM_MAX_PERIOD + OM_MAX_BLOCK_SIDE + OM_CACHE_LINE];
} om_side;

typedef enum om_store_mode {
    OM_STORE_CACHED,              /* ordinary stores */
    OM_STORE_STREAMED,            /* the kernel uses streaming stores */
    OM_STORE_STAGED,              /* it writes to a buffer, which is streamed out in whole lines */
    OM_STORE_STREAMED_IF_ALIGNED, /* streamed if the output's address allows it, or else staged */
} om_store_mode;

typedef struct om_schedule {
    const char *const *names; /* of the method, for each store mode */
    om_block_fn *kernel;
    om_pack_fn *pack; /* if not null, a block is first copied to rows `pack_pitch` bytes apart */
    int64_t pack_pitch;
    const om_move_kernels *moves;
    int64_t size;  /* bytes per element of the matrix */
    int64_t bytes; /* in the whole tensor */
    om_store_mode mode;
    bool prefetch;
    int64_t input_runs;     /* if not 0, a block's input rows join up into this many runs */
    bool contiguous_output; /* a block's output is one run, so x.rows need not list all its rows */
    bool rows_align_alike;  /* output rows are whole cache lines apart */
    bool across;            /* as in om_block */
    int64_t slice, pitch; /* how many output rows are staged at a time, and how many bytes apart */
    om_copy_axis batch;   /* a loop of which each block covers `copies` iterations */
    int64_t copies;
    /* Innermost first. Three of them count blocks: along each side, and along the batch. */
    int loop_count, x_loop, y_loop, batch_loop;
    om_copy_axis loops[OM_MAX_LOOPS];
    om_side x, y;
    om_pattern pattern;
} om_schedule;

#endif
