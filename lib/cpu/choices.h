/* Choices between instructions that give the same result. Kernels are compiled per instruction set
 * and not per microarchitecture, so each choice holds for every CPU. All were measured on AMD's Zen
 * cores; flip one and run bench_kernels to try the other way on another CPU. */
#ifndef OM_CPU_CHOICES_H
#define OM_CPU_CHOICES_H

/* The widest vectors of most scan kernels, in bytes. With AVX-512 they gain masks, shuffles and 32
 * registers, but Zen 4 runs them faster at the width of AVX2. */
#define OM_OCTET_VECTOR_BYTES 32

/* Do some float64 additions as x * 1 + y. Zen has multiply-add units beside its adders. */
#define OM_ADD_ON_MULTIPLIERS 1

/* Join two 128-bit loads by a broadcast and a blend. Zen blends four times as fast as it inserts.
 */
#define OM_BLEND_INSTEAD_OF_INSERT 1

/* Store part of an AVX2 vector in plain pieces. The masked store takes dozens of cycles on Zen. */
#define OM_AVOID_MASKED_STORES 1

/* Spread the bits of a mask with a table. Before Zen 3, pdep is microcoded and very slow. */
#define OM_AVOID_PDEP 1

#endif
