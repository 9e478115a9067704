#include "fft/support/parallel.h"

#include <stdatomic.h>

#include "fft/support/overflow.h"

typedef struct watch {
    om_range_fn *body;
    om_scratch_range_fn *body_with_scratch;
    void *context;
    atomic_bool overflowed;
} watch;

/* A flag that is still set from earlier work on a thread causes one needless search for infinities,
 * and changes no result. */
static void collect_flag(watch *self) {
    if (om_fft_overflowed()) {
        om_fft_set_overflowed(false);
        atomic_store(&self->overflowed, true);
    }
}

static void run_range(void *context, int64_t begin, int64_t end) {
    watch *self = context;
    self->body(self->context, begin, end);
    collect_flag(self);
}

static bool run_range_with_scratch(const void *context, int64_t begin, int64_t end, char *scratch) {
    watch *self = (watch *)context;
    const bool done = self->body_with_scratch(self->context, begin, end, scratch);
    collect_flag(self);
    return done;
}

void om_fft_for(int64_t count, int64_t grain, om_range_fn *body, void *context) {
    if (!om_worth_threads(count, grain)) {
        body(context, 0, count);
        return;
    }
    watch self = {.body = body, .context = context};
    om_parallel_for(count, grain, run_range, &self);
    if (self.overflowed)
        om_fft_set_overflowed(true);
}

bool om_fft_for_with_scratch(int64_t count, int64_t grain, int64_t scratch_bytes,
                             om_scratch_range_fn *body, const void *context) {
    if (!om_worth_threads(count, grain))
        return om_parallel_for_with_scratch(count, grain, scratch_bytes, body, context);
    watch self = {.body_with_scratch = body, .context = (void *)context};
    const bool done =
        om_parallel_for_with_scratch(count, grain, scratch_bytes, run_range_with_scratch, &self);
    if (self.overflowed)
        om_fft_set_overflowed(true);
    return done;
}
