#include "mkl/fill.h"

#include <stdatomic.h>

/* VSL has no threads of its own. It gets a copy of libopmark's pool, so that the two are compared
 * by their kernels and not by how fast their threads wake. */
#include "core/pool.h"

size_t mkl_element_size(om_dtype dtype) {
    return dtype == OM_FLOAT16 ? 2 : dtype == OM_FLOAT32 || dtype == OM_INT32 ? 4 : 8;
}

void mkl_close_streams(mkl_job *job) {
    for (int k = 0; k < job->plan.threads; k++)
        if (job->per_thread[k].stream)
            vslDeleteStream(&job->per_thread[k].stream);
}

/* SplitMix64, since neighbouring seeds would give related streams of a congruential generator. */
static uint64_t scramble(uint64_t seed, int index) {
    uint64_t x = seed + (uint64_t)(index + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

int mkl_adopt(mkl_job *job, mkl_plan plan) {
    mkl_close_streams(job);
    job->plan = plan;
    int status = VSL_STATUS_OK;
    for (int k = 0; k < plan.threads && status >= 0; k++) {
        const uint64_t seed = scramble(job->seed, k) | 1;
        const unsigned words[] = {(unsigned)seed, (unsigned)(seed >> 32)};
        /* MT2203 is a family of 6024 generators, made to run side by side. */
        const int member = plan.generator->number == VSL_BRNG_MT2203 ? k : 0;
        job->per_thread[k].stream = NULL;
        status =
            vslNewStreamEx(&job->per_thread[k].stream, plan.generator->number + member, 2, words);
    }
    return status;
}

static void read_params(const mkl_job *job, int64_t row, mkl_piece *piece) {
    for (int k = 0; k < 2 && job->arrays[k]; k++) {
        if (job->dtype == OM_FLOAT64) {
            piece->each[k] = (const double *)job->arrays[k] + row;
            piece->params[k].real = ((const double *)job->arrays[k])[row];
        } else {
            piece->each[k] = (const float *)job->arrays[k] + row;
            piece->params[k].real = ((const float *)job->arrays[k])[row];
        }
    }
}

static int fill_range(const mkl_job *job, mkl_thread *thread, int64_t first, int64_t end,
                      char *out) {
    const mkl_method *method = job->plan.method;
    mkl_piece piece = {thread, job->passes, method->number, job->dtype,
                       .params = {job->scalars[0], job->scalars[1]}};
    while (first < end) {
        const int64_t row = first / job->row_draws;
        const int64_t stop = method->by_element ? end : mkl_min(end, (row + 1) * job->row_draws);
        read_params(job, row, &piece);
        piece.out = out;
        piece.count = (int)mkl_min(stop - first, job->plan.piece);
        const int status = method->draw(&piece);
        if (status < 0)
            return status;
        first += piece.count;
        out += (size_t)piece.count * mkl_element_size(job->dtype);
    }
    return VSL_STATUS_OK;
}

typedef struct split {
    const mkl_job *job;
    int64_t first, count;
    char *out;
    atomic_int status;
} split;

static void fill_share(void *context, int index) {
    split *work = context;
    const mkl_job *job = work->job;
    const int64_t share =
        ((work->count - 1) / job->plan.threads / 64 + 1) * 64; /* whole cache lines */
    const int64_t begin = mkl_min(share * index, work->count);
    const int status = fill_range(job, &job->per_thread[index], work->first + begin,
                                  work->first + mkl_min(begin + share, work->count),
                                  work->out + (size_t)begin * mkl_element_size(job->dtype));
    if (status < 0)
        work->status = status;
}

int mkl_fill(const mkl_job *job, int64_t first, int64_t count, void *out) {
    if (count == 0)
        return VSL_STATUS_OK;
    if (job->plan.threads == 1)
        return fill_range(job, job->per_thread, first, first + count, out);
    split work = {job, first, count, out, VSL_STATUS_OK};
    om_pool_run(job->plan.threads, job->plan.threads, fill_share, &work);
    return work.status;
}
