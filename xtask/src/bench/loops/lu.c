#include "common.h"

KERNEL factor(int n, double a[n][n]) {
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++) a[i][j] -= a[i][k] * a[k][j];
        }
}

int main(void) {
    int n = size(200);
    MAKE(double, first, n * n, 0, 4);
    MAKE(double, a, n * n, 0, 4);
    REPEAT(150) {
        for (int i = 0; i < n * n; i++) a[i] = first[i];
        for (int i = 0; i < n; i++) a[i * n + i] += 4 * n;
        factor(n, (void *)a);
    }
    SHOW(a, n * n);
}
