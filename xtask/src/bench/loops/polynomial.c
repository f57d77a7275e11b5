#include "common.h"

KERNEL evaluate(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] = (((0.125 * x[i] + 0.25) * x[i] - 0.5) * x[i] + 2) * x[i] + 1;
}

int main(void) {
    int n = size(2000);
    MAKE(double, x, n, 0, 9);
    MAKE(double, y, n, 0, 4);
    REPEAT(200000) evaluate(n, x, y);
    SHOW(y, n);
}
