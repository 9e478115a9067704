/* The passes that a user has to add to a Fourier library: plain loops, vectorised and threaded. */
#ifndef SPECTRAL_PASSES_H
#define SPECTRAL_PASSES_H

#include <opmark/core.h>

void spectral_scale(void *values, size_t bytes, bool single, double scale, int threads);

/* Completes a dense spectrum of real values from its first half along the axis `half`.
 * `transformed` has one bit per axis of the transform. */
void spectral_mirror(const om_tensor *spectrum, uint32_t transformed, int half, int threads);

#endif
