/* cc cumsum.c $(pkg-config --cflags --libs opmark) */
#include <opmark/opmark.h>
#include <stdio.h>

int main(void) {
    float values[2][3] = {{1, 2, 3}, {4, 5, 6}}, sums[2][3];
    const int64_t shape[] = {2, 3};
    om_tensor x, out;
    if (om_tensor_init(&x, values, OM_FLOAT32, 2, shape, NULL) != OM_OK ||
        om_tensor_init(&out, sums, OM_FLOAT32, 2, shape, NULL) != OM_OK ||
        om_cumsum(&out, &x, 1, 0) != OM_OK) {
        fprintf(stderr, "%s\n", om_last_error());
        return 1;
    }
    printf("%g %g\n", sums[0][2], sums[1][2]);
    return 0;
}
