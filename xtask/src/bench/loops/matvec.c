#include "common.h"

KERNEL matvec(int n, const float *a, const float *x, float *y) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
        y[i] = sum;
    }
}

int main(void) {
    int n = size(300);
    MAKE(float, a, n * n, 0, 4);
    MAKE(float, x, n, 0, 4);
    MAKE(float, y, n, 0, 4);
    REPEAT(2000) matvec(n, a, x, y);
    SHOW(y, n);
}
