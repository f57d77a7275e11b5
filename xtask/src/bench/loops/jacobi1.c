#include "common.h"

KERNEL relax(int n, const float *from, float *to) {
    for (int i = 1; i < n - 1; i++) to[i] = 0.25f * (from[i - 1] + from[i + 1]) + 0.5f * from[i];
}

int main(void) {
    int n = size(3000);
    MAKE(float, a, n, 1, 9);
    MAKE(float, b, n, 1, 9);
    REPEAT(120000) relax(n, a, b), relax(n, b, a);
    SHOW(a, n);
}
