/* Passes over one long row. It is cut into pieces, whose sums are added in float64, and which
 * several threads may share. */
#ifndef OM_NORM_PIECES_H
#define OM_NORM_PIECES_H

#include "norm/kernels.h"

void om_norm_sweep_in_pieces(const norm_group *group, norm_pass pass, norm_statistics *statistics);

#endif
