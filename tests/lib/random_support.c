#include "random_support.h"

void plain_philox(uint32_t *c, uint32_t key0, uint32_t key1) {
    for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
        const uint64_t p0 = 0xd2511f53ULL * c[0], p1 = 0xcd9e8d57ULL * c[2];
        c[0] = (uint32_t)(p1 >> 32) ^ c[1] ^ key0;
        c[1] = (uint32_t)p1;
        c[2] = (uint32_t)(p0 >> 32) ^ c[3] ^ key1;
        c[3] = (uint32_t)p0;
    }
}

uint32_t block_word(om_rng rng, uint32_t plane, int64_t number, int64_t word) {
    uint32_t call[4] = {rng.stream, rng.stream >> 32, rng.position, rng.position >> 32};
    plain_philox(call, rng.seed, rng.seed >> 32);
    uint32_t block[4] = {call[2] + plane, number, call[3], number >> 32};
    plain_philox(block, call[0], call[1]);
    return block[word];
}

uint32_t word_at(om_rng rng, uint32_t plane, int64_t index) {
    static const int traded[] = {0, 2, 1, 3, 4, 6, 5, 7};
    const int64_t word = index / 8 % 4;
    return block_word(rng, plane, index / 32 * 8 + (word < 2 ? index % 8 : traded[index % 8]),
                      word);
}

double fine_uniform(om_rng rng, int64_t index) {
    return word_at(rng, 0, index) * 0x1p-32 + (word_at(rng, 1, index) >> 12) * 0x1p-52;
}

om_rng random_state(check_rng *rng) {
    om_rng state;
    state.seed = check_bits(rng);
    state.stream = check_bits(rng);
    state.position = check_bits(rng);
    return state;
}

check_tensor random_output(check_rng *rng, om_dtype dtype, int64_t most) {
    int64_t shape[4];
    const int rank = (int)check_between(rng, 0, 4);
    check_shape(rng, rank, most, shape);
    return check_tensor_new(rng, dtype, rank, shape, CHECK_OUTPUT);
}

om_status call_sampler(sampler kind, om_rng state, om_param a, om_param b, const om_tensor *out) {
    static om_status (*const of_two[])(om_rng *, om_param, om_param, const om_tensor *) = {
        [UNIFORM] = om_random_uniform,
        [NORMAL] = om_random_normal,
        [GAMMA] = om_random_gamma,
        [NEGATIVE_BINOMIAL] = om_random_negative_binomial,
        [GENERALIZED] = om_random_generalized_negative_binomial};
    if (kind == RANDINT)
        return om_random_randint(&state, (om_int_param){a.tensor, (int64_t)a.value},
                                 (om_int_param){b.tensor, (int64_t)b.value}, out);
    if (kind == EXPONENTIAL || kind == POISSON)
        return (kind == POISSON ? om_random_poisson : om_random_exponential)(&state, a, out);
    return of_two[kind](&state, a, b, out);
}
