/* The choices that decide how fast a copy runs, and that no rule gets right on every CPU. The rules
 * give a first tactic. A plan that is run again tries a few others, and keeps the fastest. */
#ifndef OM_TRANSPOSE_TACTIC_H
#define OM_TRANSPOSE_TACTIC_H

#include <stdbool.h>
#include <stdint.h>

typedef enum om_copy_method {
    OM_BY_RUNS,
    OM_BY_STEPPED_RUNS,
    OM_BY_SPLITS,
    OM_BY_MERGES,
    OM_BY_TILES,
    OM_BY_PADDED_TILES,
    OM_BY_PATTERNS,
    OM_BY_ELEMENTS,
} om_copy_method;

typedef enum om_store_mode {
    OM_STORE_CACHED,              /* ordinary stores */
    OM_STORE_STREAMED,            /* the kernel uses streaming stores */
    OM_STORE_STAGED,              /* it writes to a buffer, which is streamed out in whole lines */
    OM_STORE_STREAMED_IF_ALIGNED, /* streamed if the output's address allows it, or else staged */
} om_store_mode;

/* How a block prefetches the input of the next one. */
typedef enum om_prefetch {
    OM_PREFETCH_NOTHING,
    OM_PREFETCH_ROWS,  /* row by row, whatever the order of its own work */
    OM_PREFETCH_TILES, /* each tile prefetches the one that has its place there */
    OM_PREFETCH_NEAR,  /* each tile prefetches a few cache lines further along its own rows */
} om_prefetch;

/* Wishes, which the schedule follows as far as the layout and its buffers allow. */
typedef struct om_tactic {
    om_store_mode store; /* cached, streamed or staged */
    om_prefetch prefetch;
    int block_bytes;
    int run_bytes;          /* of each output row in a block */
    int sweep_bytes;        /* of each output row in a sweep: a multiple of 16, or 0 for all */
    bool diagonal;          /* as in om_block */
    bool prefetches_output; /* whether tiles prefetch the output rows of the next strips */
    bool follows_output;    /* whether blocks go in the order of the output, and not of the input */
    bool packs;        /* whether input without gaps is packed too, to spread or to join its rows */
    bool rolls;        /* whether to stage a cache line of each row at a time, and not whole rows */
    bool other_kernel; /* whether to take the second best kernel */
    bool one_thread;   /* whether to leave the other threads out */
    bool longer_runs;  /* whether side y has the first claim on axes that could join either */
} om_tactic;

/* Streaming stores that follow one another into the same set run at half speed. */
enum { OM_MOST_NEAR_CROWDING = 2 };

/* What the choice of tactics depends on. */
typedef struct om_traits {
    om_copy_method method;
    int64_t bytes;         /* in the whole tensor */
    int64_t size;          /* of an element of the matrix */
    int64_t width, height; /* in elements */
    int64_t in_step;       /* the bytes from one element of an input row to the next */
    int in_crowding, out_crowding;
    bool is_even;      /* whether the rows of both tensors are evenly spaced */
    bool joins_rows;   /* whether each output row goes on where the one before it ends */
    bool aligns_alike; /* whether output rows are whole cache lines apart */
    int near_crowding; /* among the few output rows that are streamed one after the other */
} om_traits;

om_tactic om_first_tactic(const om_traits *copy);

/* Lists the tactics that are worth timing beside the first, and returns their number. That is less
 * than OM_MAX_CANDIDATES. */
int om_rival_tactics(om_tactic *rivals, const om_traits *copy);

/* How many calls in a row a tactic needs to show its speed. */
int om_calls_per_heat(const om_traits *copy);

#endif
