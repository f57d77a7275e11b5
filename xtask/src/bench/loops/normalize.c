#include "common.h"

KERNEL normalize(int n, const float *x, const float *y, const float *z, float *out) {
    for (int i = 0; i < n; i++) out[i] = x[i] / (fabsf(x[i]) + fabsf(y[i]) + fabsf(z[i]) + 1);
}

int main(void) {
    int n = size(2000);
    MAKE(float, x, n, -4, 20);
    MAKE(float, y, n, -4, 9);
    MAKE(float, z, n, -4, 9);
    MAKE(float, out, n, 0, 4);
    REPEAT(300000) normalize(n, x, y, z, out);
    SHOW(out, n);
}
