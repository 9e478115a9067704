/* Cumulative sums on the GPU. Sums have 64 bits, and float sums also carry their rounding errors
 * (compensated.cuh). The layout alone fixes the grouping of the additions, so every run gives
 * the same bits. */
#include "scan/cuda/across.cuh"
#include "scan/cuda/along.cuh"

extern "C" {
#include "core/dtype.h"
}

namespace om {

template <class In, class Out, class Sum>
static om_status run(om_place place, const Lines &lines, bool across) {
    return across ? run_across<Types<In, Out, Sum>>(place, lines)
                  : run_along<Types<In, Out, Sum>>(place, lines);
}

om_status scan(om_place place, const scan_problem *problem, void *out, const void *in) {
    using Integer = unsigned long long;
    const om_dtype from = problem->in_dtype, to = problem->out_dtype;
    const scan_dim axis = problem->axis;
    Lines lines = {{const_cast<char *>(static_cast<const char *>(in)) + problem->in_start,
                    static_cast<char *>(out) + problem->out_start},
                   {from, to},
                   problem->exclusive,
                   axis.length,
                   {axis.in, axis.out},
                   {}};
    for (const scan_dim *dim = problem->dims; dim < problem->dims + problem->rank; dim++)
        lines.starts.add(dim->length, {{dim->in, dim->out}});
    const bool across =
        problem->rank > 0 && (axis.length == 1 || problem->dims[0].out < om_abs(axis.out));

    if (from == to && to == OM_FLOAT32)
        return run<float, float, Compensated>(place, lines, across);
    if (from == to && to == OM_FLOAT64)
        return run<double, double, Compensated>(place, lines, across);
    if (from == to && to == OM_BFLOAT16)
        return run<__nv_bfloat16, __nv_bfloat16, Compensated>(place, lines, across);
    /* Float16 numbers are multiples of 2^-24, so a double holds their sums exactly up to 2^29. */
    if (from == to && to == OM_FLOAT16)
        return run<__half, __half, double>(place, lines, across);
    if (from == OM_INT32 && to == OM_INT64)
        return run<int32_t, int64_t, Integer>(place, lines, across);
    return om_dtype_is_float(to) ? run<Any, Any, Compensated>(place, lines, across)
                                 : run<Any, Any, Integer>(place, lines, across);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_scan, om::scan);
