#include "activation/table.h"

#include <fenv.h>
#include <stdatomic.h>
#include <string.h>

#include "cpu/caches.h"

enum { ENTRIES = 1 << 16, HALF_TYPES = 2, LINE_ELEMENTS = OM_CACHE_LINE / 2 };
enum { EMPTY, FILLING, READY };

/* Only the tables that are used ever take memory. */
static uint16_t tables[OM_ISA_COUNT][ACTIVATIONS][HALF_TYPES][ENTRIES];
static atomic_int states[OM_ISA_COUNT][ACTIVATIONS][HALF_TYPES];

/* A table outlives the call, so it must not depend on how this caller rounds or flushes. */
static void fill(uint16_t *table, activation_kernel *kernel) {
    for (int k = 0; k < ENTRIES; k++)
        table[k] = (uint16_t)k;
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    kernel(&(activation_runs){
        .out = (char *)table, .x = (char *)table, .length = ENTRIES, .count = 1});
    fesetenv(&callers);
}

const uint16_t *om_activation_table(om_isa isa, activation function, om_dtype dtype,
                                    activation_kernel *kernel) {
    uint16_t *table = tables[isa][function][OM_FLOAT_INDEX(dtype)];
    atomic_int *state = &states[isa][function][OM_FLOAT_INDEX(dtype)];
    if (atomic_load(state) == READY)
        return table;
    if (!atomic_compare_exchange_strong(state, &(int){EMPTY}, FILLING))
        return NULL;
    fill(table, kernel);
    atomic_store(state, READY);
    return table;
}

/* Loads and stores limit this loop, so it reads two indices at a time and writes eight results. */
static void look_up_eight(char *out, const char *x, const uint16_t *table) {
    uint16_t found __attribute__((vector_size(16))) = {0};
#pragma GCC unroll 4
    for (int k = 0; k < 8; k += 2) {
        uint32_t pair;
        memcpy(&pair, x + k * sizeof *table, sizeof pair);
        found[k] = table[pair & 0xffff];
        found[k + 1] = table[pair >> 16];
    }
    memcpy(out, &found, sizeof found);
}

void om_activation_look_up(const activation_runs *given, const uint16_t *table) {
    const activation_runs runs = *given;
    for (int64_t run = 0; run < runs.count; run++) {
        const uint16_t *x = (const uint16_t *)(runs.x + run * runs.x_step);
        uint16_t *out = (uint16_t *)(runs.out + run * runs.out_step);
        int64_t k = 0;
        for (; k + LINE_ELEMENTS <= runs.length; k += LINE_ELEMENTS) {
            __builtin_prefetch((const void *)((uintptr_t)(x + k) + ACTIVATION_PREFETCH_BYTES));
            __builtin_prefetch((const void *)((uintptr_t)(out + k) + ACTIVATION_PREFETCH_BYTES));
#pragma GCC unroll 4
            for (int j = 0; j < LINE_ELEMENTS; j += 8)
                look_up_eight((char *)(out + k + j), (const char *)(x + k + j), table);
        }
        for (; k < runs.length; k++)
            out[k] = table[x[k]];
    }
}
