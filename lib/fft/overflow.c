/* Brings the overflow flags of the pool's threads back to the caller. */
#include "fft/overflow.h"

typedef struct watch {
    om_range_fn *sweep;
    fft_range_fn *spread;
    void *context;
    atomic_bool overflowed;
} watch;

/* A flag that older work left on a thread costs one needless search, and changes no result. */
static void collect_flag(watch *self) {
    if (om_fft_overflowed()) {
        om_fft_set_overflowed(false);
        atomic_store(&self->overflowed, true);
    }
}

static void sweep_range(void *context, int64_t begin, int64_t end) {
    watch *self = context;
    self->sweep(self->context, begin, end);
    collect_flag(self);
}

static bool spread_range(const void *context, int64_t begin, int64_t end, char *scratch) {
    watch *self = (watch *)context;
    const bool done = self->spread(self->context, begin, end, scratch);
    collect_flag(self);
    return done;
}

void om_fft_watched_sweep(int64_t count, int64_t grain, om_range_fn *body, void *context) {
    if (count < 2 * grain) {
        body(context, 0, count);
        return;
    }
    watch self = {.sweep = body, .context = context};
    om_fft_sweep(count, grain, sweep_range, &self);
    if (self.overflowed)
        om_fft_set_overflowed(true);
}

bool om_fft_watched_spread(int64_t count, int64_t grain, int64_t scratch_bytes, fft_range_fn *body,
                           const void *context) {
    if (count < 2 * grain)
        return om_fft_spread(count, grain, scratch_bytes, body, context);
    watch self = {.spread = body, .context = (void *)context};
    const bool done = om_fft_spread(count, grain, scratch_bytes, spread_range, &self);
    if (self.overflowed)
        om_fft_set_overflowed(true);
    return done;
}
