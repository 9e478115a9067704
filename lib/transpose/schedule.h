/* How the CPU carries out a strided copy: as a matrix, cut into blocks, under a nest of loops. */
#ifndef OM_TRANSPOSE_SCHEDULE_H
#define OM_TRANSPOSE_SCHEDULE_H

#include "transpose/kernels.h"
#include "transpose/matrix.h"
#include "transpose/tactic.h"

enum {
    OM_MAX_LOOPS = OM_MAX_RANK + 3,
    /* From this length on, partial cache lines at a row's ends hardly matter. */
    OM_LONG_ROW_BYTES = 2048,
    OM_MAX_BLOCK_SIDE = 1024,
    OM_MAX_PACKED_ROWS = 192, /* that a kernel looks up; splits need only the first few */
    OM_PACK_ROOM = 24 << 10,
    OM_STAGE_BYTES = 36 << 10,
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
    const int64_t *rows;
} om_side;

/* The kernels of a method. */
typedef struct om_movers {
    om_block_fn *kernel;
    om_pack_fn *pack; /* if not null, a block is first copied to rows `pack_pitch` bytes apart */
    om_roll_fn *roll; /* if not null, staging goes a cache line of each row at a time */
    const om_move_kernels *moves;
} om_movers;

/* One allocation holds a schedule and the tables that it points to. */
typedef struct om_schedule {
    om_traits traits;
    int64_t heap_bytes;
    const char *const *names; /* of the method, for each store mode */
    om_movers by;
    om_block block; /* the whole matrix, without its addresses. Each block starts as a copy of it */
    bool is_one_block; /* whether a single call of the kernel on `block` does all the work */
    bool one_thread;
    om_store_mode mode;
    om_prefetch prefetch;
    int64_t input_runs; /* if not 0, a block's input rows join up into this many runs */
    int64_t pack_pitch;
    int64_t slice, pitch; /* how many output rows are staged at a time, and how many bytes apart */
    int64_t batch_length; /* of a loop of which each block covers `block.copies` iterations */
    /* Innermost first. Three of them count blocks: along each side, and along the batch. */
    int loop_count, x_loop, y_loop, batch_loop;
    const om_copy_axis *loops;
    om_side x, y;
} om_schedule;

#endif
