#include "cufft.h"

#include <complex>
#include <limits>
#include <map>
#include <stdlib.h>
#include <string>
#include <vector>

namespace {

using Complex = std::complex<long double>;
constexpr size_t WORK_BYTES = 64;

struct Side {
    long long shape[3], steps[3], distance;
    bool real;

    /* In reals. */
    long long offset(long long item, const long long *index) const {
        return (item * distance + index[0] * steps[0] + index[1] * steps[1] + index[2] * steps[2]) *
               (real ? 1 : 2);
    }
};

struct Plan {
    cufftType type;
    long long lengths[3], batch; /* padded to three in front */
    Side in, out;
    bool allocates = true;
    void *work = nullptr;
    cudaStream_t stream = nullptr;
};

auto &plans = *new std::map<cufftHandle, Plan>;

bool describe(Side *side, const Plan &plan, int rank, const long long *embed, long long stride,
              bool halved) {
    bool fits = stride > 0 && side->distance > 0;
    for (int k = 2; k >= 0; k--) {
        const int own = k - (3 - rank);
        side->shape[k] = k == 2 && halved ? plan.lengths[k] / 2 + 1 : plan.lengths[k];
        side->steps[k] = stride;
        fits &= own < 0 || embed[own] >= side->shape[k];
        stride *= own < 0 ? 1 : embed[own];
    }
    return fits;
}

bool is_dense(const Side &side) {
    return side.steps[2] == 1 && (side.shape[1] == 1 || side.steps[1] == side.shape[2]) &&
           (side.shape[0] == 1 || side.steps[0] == side.shape[1] * side.shape[2]) &&
           side.distance == side.shape[0] * side.shape[1] * side.shape[2];
}

/* EMULATED_CUFFT_PLANS=dense stands for a library that plans less than its manual says: only dense
 * data, and no length of 1. With `none` it plans nothing. */
bool is_refused(const Plan &plan) {
    const char *setting = getenv("EMULATED_CUFFT_PLANS");
    return setting && (std::string(setting) == "none" || plan.lengths[2] == 1 ||
                       !is_dense(plan.in) || !is_dense(plan.out));
}

void transform_axis(std::vector<Complex> &values, long long length, long long step, int sign) {
    std::vector<Complex> roots(length), line(length);
    for (long long k = 0; k < length; k++)
        roots[k] =
            std::polar<long double>(1, sign * 2 * M_PIl * (long double)k / (long double)length);
    for (long long first = 0; first < (long long)values.size(); first++) {
        if (first / step % length != 0)
            continue;
        for (long long k = 0; k < length; k++) {
            line[k] = 0;
            for (long long j = 0; j < length; j++)
                line[k] += values[first + j * step] * roots[j * k % length];
        }
        for (long long k = 0; k < length; k++)
            values[first + k * step] = line[k];
    }
}

template <class Visit>
void each_index(const long long *shape, const long long *lengths, Visit visit) {
    long long index[3];
    for (index[0] = 0; index[0] < shape[0]; index[0]++)
        for (index[1] = 0; index[1] < shape[1]; index[1]++)
            for (index[2] = 0; index[2] < shape[2]; index[2]++)
                visit(index, (index[0] * lengths[1] + index[1]) * lengths[2] + index[2]);
}

template <class Real>
void transform(const Plan &plan, long long item, Real *in, Real *out, int sign) {
    const long long *n = plan.lengths;
    std::vector<Complex> values(n[0] * n[1] * n[2]);
    each_index(plan.in.shape, n, [&](const long long *index, long long place) {
        Real *at = in + plan.in.offset(item, index);
        values[place] = Complex(at[0], plan.in.real ? 0 : at[1]);
        if (plan.out.real)
            at[0] = at[1] = NAN;
    });
    transform_axis(values, n[0], n[1] * n[2], sign);
    transform_axis(values, n[1], n[2], sign);
    for (long long place = 0; plan.out.real && place < (long long)values.size(); place++)
        if (place % n[2] > n[2] / 2)
            values[place] = conj(values[place + n[2] - 2 * (place % n[2])]);
    transform_axis(values, n[2], 1, sign);
    /* The real library's sums can exceed its results, by about the length in Bluestein's method. */
    for (Complex &value : values)
        if (abs(value) * (long double)values.size() > std::numeric_limits<Real>::max())
            value = Complex(INFINITY, INFINITY);
    each_index(plan.out.shape, n, [&](const long long *index, long long place) {
        Real *at = out + plan.out.offset(item, index);
        at[0] = (Real)(values[place].real() + (plan.out.real ? values[place].imag() : 0));
        if (!plan.out.real)
            at[1] = (Real)values[place].imag();
    });
}

template <class Real>
cufftResult execute(cufftHandle handle, cufftType type, void *in, void *out, int sign) {
    const Plan plan = plans.at(handle);
    if (plan.type != type || ((uintptr_t)in | (uintptr_t)out) % (2 * sizeof(Real)) ||
        (!plan.allocates && !plan.work))
        return CUFFT_INVALID_VALUE;
    const cudaError_t error = emulator::enqueue(plan.stream, [=] {
        if (!plans.count(handle))
            emulator::fail("a plan was destroyed before its work was done");
        if (plan.work)
            memset(plan.work, 0, WORK_BYTES);
        for (long long item = 0; item < plan.batch; item++)
            transform(plan, item, static_cast<Real *>(in), static_cast<Real *>(out), sign);
    });
    return error ? CUFFT_EXEC_FAILED : CUFFT_SUCCESS;
}

} // namespace

cufftResult cufftGetVersion(int *version) {
    *version = 0;
    return CUFFT_SUCCESS;
}

cufftResult cufftCreate(cufftHandle *plan) {
    static cufftHandle latest;
    plans[ *plan = ++latest] = {};
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle plan) {
    return plans.erase(plan) ? CUFFT_SUCCESS : CUFFT_INVALID_VALUE;
}

cufftResult cufftSetAutoAllocation(cufftHandle plan, int allocates) {
    plans.at(plan).allocates = allocates;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle plan, void *work) {
    plans.at(plan).work = work;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
    plans.at(plan).stream = stream;
    return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *lengths,
                                long long *in_embed, long long in_stride, long long in_distance,
                                long long *out_embed, long long out_stride, long long out_distance,
                                cufftType type, long long batch, size_t *work_bytes) {
    Plan &plan = plans.at(handle);
    if (rank < 1 || rank > 3 || batch < 1)
        return CUFFT_INVALID_VALUE;
    plan.type = type;
    plan.batch = batch;
    for (int k = 0; k < 3; k++)
        plan.lengths[k] = k < 3 - rank ? 1 : lengths[k - (3 - rank)];
    plan.in = {{}, {}, in_distance, type == CUFFT_R2C || type == CUFFT_D2Z};
    plan.out = {{}, {}, out_distance, type == CUFFT_C2R || type == CUFFT_Z2D};
    *work_bytes = WORK_BYTES;
    return describe(&plan.in, plan, rank, in_embed, in_stride, plan.out.real) &&
                   describe(&plan.out, plan, rank, out_embed, out_stride, plan.in.real) &&
                   !is_refused(plan)
               ? CUFFT_SUCCESS
               : CUFFT_INVALID_VALUE;
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex *in, cufftComplex *out, int sign) {
    return execute<float>(plan, CUFFT_C2C, in, out, sign);
}

cufftResult cufftExecR2C(cufftHandle plan, float *in, cufftComplex *out) {
    return execute<float>(plan, CUFFT_R2C, in, out, CUFFT_FORWARD);
}

cufftResult cufftExecC2R(cufftHandle plan, cufftComplex *in, float *out) {
    return execute<float>(plan, CUFFT_C2R, in, out, CUFFT_INVERSE);
}

cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex *in, cufftDoubleComplex *out,
                         int sign) {
    return execute<double>(plan, CUFFT_Z2Z, in, out, sign);
}

cufftResult cufftExecD2Z(cufftHandle plan, double *in, cufftDoubleComplex *out) {
    return execute<double>(plan, CUFFT_D2Z, in, out, CUFFT_FORWARD);
}

cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex *in, double *out) {
    return execute<double>(plan, CUFFT_Z2D, in, out, CUFFT_INVERSE);
}
