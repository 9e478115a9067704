/* The sizes that decide the order of sums, and so the last bits of results. They never depend on
 * caches or threads. */
#ifndef OM_NORM_FIXED_H
#define OM_NORM_FIXED_H

enum {
    /* The longest rows that are transposed. Each then has one lane, so longer ones would gather
     * more rounding error. RMS norm has too little arithmetic to repay the transposes as long. */
    NORM_LONGEST_SHORT_ROW = 31,
    NORM_LONGEST_SHORT_RMS_ROW = 16,

    NORM_LONGEST_WHOLE_ROW = 8192,
    NORM_PIECE_LENGTH = 4096, /* of a longer row */
    NORM_MOST_PARTS = 64,     /* into which the pieces of a row are sorted */

    /* Rows side by side are copied to contiguous rows if they are fewer or longer than this. */
    NORM_FEWEST_COLUMNS = 12,
    NORM_LONGEST_COLUMN = 1 << 16,
};

#endif
