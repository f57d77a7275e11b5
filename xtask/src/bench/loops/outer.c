#include "common.h"

KERNEL update(int n, const float *restrict u, const float *restrict v, float *restrict a) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i * n + j] += u[i] * v[j];
}

int main(void) {
    int n = size(250);
    MAKE(float, u, n, 0, 4);
    MAKE(float, v, n, 0, 4);
    MAKE(float, a, n * n, 0, 4);
    REPEAT(15000) update(n, u, v, a);
    SHOW(a, n * n);
}
