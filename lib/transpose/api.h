/* What other families may use of this one. */
#ifndef OM_TRANSPOSE_API_H
#define OM_TRANSPOSE_API_H

#include <opmark/core.h>

/* om_transpose for use inside another operator. On the CPU it does not record its method, and does
 * not fail if a forced method does not apply. */
om_status om_strided_copy(const om_tensor *out, const om_tensor *in, const int *perm);

#endif
