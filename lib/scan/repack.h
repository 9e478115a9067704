/* Moves a tile between a tensor's layout and its dense form, which is contiguous and row-major. */
#ifndef OM_SCAN_REPACK_H
#define OM_SCAN_REPACK_H

#include <stdbool.h>
#include <stdint.h>

/* A tile as one tensor stores it: lines x axis x channels, with strides in bytes. */
typedef struct scan_tile {
    int64_t length[3], stride[3];
    int64_t size; /* of an element */
} scan_tile;

/* If `to_dense`, `from` is in the tensor and `to` is dense. Otherwise it is the other way round. */
void om_scan_repack(const scan_tile *t, char *to, const char *from, bool to_dense);

#endif
