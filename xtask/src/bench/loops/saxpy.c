#include "common.h"

KERNEL saxpy(int n, float a, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}

int main(void) {
    int n = size(3001);
    MAKE(float, x, n, 0, 8);
    MAKE(float, y, n, 0, 8);
    REPEAT(400000) saxpy(n, round & 1 ? -0.5f : 0.5f, x, y);
    SHOW(y, n);
}
