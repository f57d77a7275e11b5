#include "common.h"

KERNEL relax(int n, const double *from, double *to) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            to[i * n + j] = 0.25 * (from[(i - 1) * n + j] + from[(i + 1) * n + j] + from[i * n + j - 1] + from[i * n + j + 1]);
}

int main(void) {
    int n = size(180);
    MAKE(double, a, n * n, 1, 9);
    MAKE(double, b, n * n, 1, 9);
    REPEAT(5000) relax(n, a, b), relax(n, b, a);
    SHOW(a, n * n);
}
