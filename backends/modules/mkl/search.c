#include "mkl/search.h"

#include <stdlib.h>
#include <time.h>

/* The search is two races. In the heat, every generator runs with every method on a few draws. In
 * the final, the best three run on more draws, with each length of piece and number of threads. */

/* docs/reference/backends.md says why the others are left out. */
#define GENERATOR(name) \
    { #name, VSL_BRNG_##name }
static const mkl_generator generators[] = {
    GENERATOR(SFMT19937), GENERATOR(MT19937),  GENERATOR(MT2203), GENERATOR(PHILOX4X32X10),
    GENERATOR(ARS5),      GENERATOR(MRG32K3A), GENERATOR(MCG59)};

enum {
    GENERATOR_COUNT = sizeof generators / sizeof *generators,
    MAX_PLANS = GENERATOR_COUNT * MKL_MAX_METHODS,
    FINALISTS = 3,
    WHOLE = 1 << 30, /* a piece as long as VSL's int32 count allows */
    HEAT_DRAWS = 1 << 14,
    HEAT_SPOTS = 4,
    FINAL_DRAWS = 1 << 20,
    FINAL_NS = 2000000, /* the final takes fewer draws, if they last this long */
    ROUNDS = 3,
};

typedef struct entry {
    mkl_plan plan;
    int64_t best_ns; /* INT64_MAX if the plan fails */
} entry;

typedef struct race {
    mkl_job *job;
    void *scratch;
    int64_t draws; /* at each of `spots` places, spread over the output */
    int spots, count;
    entry entries[MAX_PLANS];
} race;

static int64_t clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int64_t time_plan(const race *heat, mkl_plan plan) {
    mkl_job *job = heat->job;
    const int64_t spare = job->rows * job->row_draws - heat->draws;
    /* A first, short call sets up the stream and wakes the threads. */
    int status = mkl_adopt(job, plan);
    if (status >= 0)
        status = mkl_fill(job, 0, mkl_min(heat->draws, 1024), heat->scratch);
    const int64_t start = clock_ns();
    for (int spot = 0; spot < heat->spots && status >= 0; spot++)
        status =
            mkl_fill(job, spare / mkl_max(heat->spots - 1, 1) * spot, heat->draws, heat->scratch);
    return status < 0 ? INT64_MAX : clock_ns() - start;
}

static int by_time(const void *a, const void *b) {
    const int64_t first = ((const entry *)a)->best_ns, second = ((const entry *)b)->best_ns;
    return (first > second) - (first < second);
}

/* Sorts the entries by their best time in interleaved rounds, and drops those that fail. */
static void run_race(race *heat) {
    for (int round = 0; round < ROUNDS; round++)
        for (entry *e = heat->entries; e < heat->entries + heat->count; e++)
            e->best_ns = mkl_min(round ? e->best_ns : INT64_MAX, time_plan(heat, e->plan));
    qsort(heat->entries, (size_t)heat->count, sizeof(entry), by_time);
    while (heat->count > 0 && heat->entries[heat->count - 1].best_ns == INT64_MAX)
        heat->count--;
}

static void enter_methods(race *heat) {
    const mkl_job *job = heat->job;
    for (int m = 0; m < MKL_MAX_METHODS && job->distribution->methods[m].name; m++) {
        const mkl_method *method = &job->distribution->methods[m];
        if (!method->by_element || (job->arrays[0] && job->row_draws == 1))
            for (int g = 0; g < GENERATOR_COUNT; g++)
                heat->entries[heat->count++].plan =
                    (mkl_plan){&generators[g], method, MKL_BUFFERED, 1};
    }
}

static bool needs_buffer(const mkl_job *job, const mkl_method *method) {
    return !method->direct ||
           (job->distribution->counts ? job->dtype != OM_INT32 : job->dtype == OM_FLOAT16);
}

/* A finalist runs with each length of piece, on all the threads and on one. */
static void enter_finalist(race *final, mkl_plan plan, int threads) {
    static const int pieces[] = {1024, 4096, MKL_BUFFERED, WHOLE};
    for (size_t k = 0; k < sizeof pieces / sizeof *pieces; k++) {
        if (pieces[k] > MKL_BUFFERED && needs_buffer(final->job, plan.method))
            break;
        plan.piece = pieces[k];
        plan.threads = threads;
        final->entries[final->count++].plan = plan;
        plan.threads = 1;
        if (threads > 1 && final->job->rows * final->job->row_draws <= 4 * HEAT_DRAWS)
            final->entries[final->count++].plan = plan;
    }
}

/* The races draw only some rows, and a method may not suit the others. */
static bool suits_every_row(mkl_job *job, mkl_plan plan, void *scratch) {
    plan.threads = 1;
    int status = mkl_adopt(job, plan);
    const int64_t step = plan.method->by_element ? MKL_BUFFERED : 1;
    for (int64_t row = 0; row < job->rows && status >= 0; row += step)
        status = mkl_fill(job, row * job->row_draws, mkl_min(step, job->rows - row), scratch);
    return status >= 0;
}

static void choose_finalists(const race *heat, race *final, int threads) {
    const mkl_method *methods = heat->job->distribution->methods;
    enum { UNTRIED, SUITED, UNSUITED } verdicts[MKL_MAX_METHODS] = {UNTRIED};
    for (int k = 0, chosen = 0; k < heat->count && chosen < FINALISTS; k++) {
        const mkl_plan plan = heat->entries[k].plan;
        const ptrdiff_t m = plan.method - methods;
        if (verdicts[m] == UNTRIED)
            verdicts[m] = suits_every_row(heat->job, plan, heat->scratch) ? SUITED : UNSUITED;
        if (verdicts[m] == SUITED) {
            enter_finalist(final, plan, threads);
            chosen++;
        }
    }
}

int mkl_search(mkl_job *job, int threads) {
    const int64_t elements = job->rows * job->row_draws;
    void *scratch = aligned_alloc(64, FINAL_DRAWS * sizeof(double));
    if (!scratch)
        return VSL_ERROR_MEM_FAILURE;
    const int spots = job->rows > 1 && elements > HEAT_DRAWS ? HEAT_SPOTS : 1;
    race heat = {job, scratch, mkl_min(elements, HEAT_DRAWS / spots), spots};
    enter_methods(&heat);
    run_race(&heat);

    race final = {job, scratch, elements, 1};
    if (elements > HEAT_DRAWS && heat.count > 0) {
        const int64_t affordable =
            (int64_t)FINAL_NS * HEAT_DRAWS / mkl_max(heat.entries[0].best_ns, 1);
        const int64_t draws = mkl_min(mkl_max(affordable * threads, 4 * HEAT_DRAWS), FINAL_DRAWS);
        if (draws < elements)
            final.draws = draws / spots, final.spots = spots;
    }
    choose_finalists(&heat, &final, threads);
    run_race(&final);
    free(scratch);
    return final.count > 0 ? mkl_adopt(job, final.entries[0].plan) : MKL_UNSUITED;
}
