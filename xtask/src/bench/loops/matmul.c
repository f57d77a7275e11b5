#include "common.h"

KERNEL matmul(int n, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++) {
            double factor = a[i * n + k];
            for (int j = 0; j < n; j++) c[i * n + j] += factor * b[k * n + j];
        }
}

int main(void) {
    int n = size(200);
    MAKE(double, a, n * n, 0, 4);
    MAKE(double, b, n * n, 0, 4);
    MAKE(double, c, n * n, 0, 4);
    REPEAT(60) matmul(n, a, b, c);
    SHOW(c, n * n);
}
