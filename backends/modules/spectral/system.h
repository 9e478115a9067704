/* What the Fourier modules need of the operating system. */
#ifndef SPECTRAL_SYSTEM_H
#define SPECTRAL_SYSTEM_H

#include <stddef.h>

/* On huge pages if it is large, like a case's own tensors. Null on failure. End with `free`. */
void *spectral_allocate(size_t bytes);

#endif
