/* Collects the kernels for strips into their table. */
#ifndef OM_FFT_KERNELS_STRIP_TABLE_H
#define OM_FFT_KERNELS_STRIP_TABLE_H

#include "fft/kernels/runs.h"
#include "fft/kernels/short_line.h"
#include "fft/kernels/untangle.h"

#define LIST_ENTRY(radix) [radix] = entry_##radix,
#define LIST_EXIT(radix) [radix] = exit_##radix,
#define LIST_SHORT(rows, columns)     \
    [__builtin_ctz(rows * columns)] = \
        HAS_HEAD(rows) && HAS_HEAD(columns) ? short_##rows##_##columns : NULL,
#define LIST_HEAD(radix) [radix] = HAS_HEAD(radix) ? head_##radix : NULL,

static const fft_strip_kernels strip_kernels = {
    .entries = {LIST_ENTRY(1) FFT_RADICES(LIST_ENTRY)},
    .heads = {FFT_HEAD_RADICES(LIST_HEAD)},
    .exits = {LIST_EXIT(1) FFT_LEAF_RADICES(LIST_EXIT)},
    .short_lines = {FFT_SHORT_MATRICES(LIST_SHORT)},
    .transpose = transpose_group,
    .stream_rows = stream_rows,
    .untangle = untangle,
    .multiply = multiply,
    .are_finite = are_finite,
};

#endif
