/* Builds the tables of QUANT_LOOKUP_BYTES. */
#ifndef OM_QUANT_LOOKUP_H
#define OM_QUANT_LOOKUP_H

#include "quant/kernels.h"

/* Makes the tables for "equal", or else for "less". A's scale is at most B's. Returns false if some
 * code of A has no near code, as when values overflow. */
bool om_quant_build_lookup(quant_coding a, quant_coding b, bool equal, quant_lookup *lookup);

#endif
