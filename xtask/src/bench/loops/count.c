#include "common.h"

KERNEL count(int n, const float *a, float limit, int *out) {
    int above = 0;
    for (int i = 0; i < n; i++)
        if (a[i] > limit) above++;
    *out = above;
}

int main(void) {
    int n = size(5000);
    MAKE(float, a, n, 0, 100);
    MAKE(int, out, 4, 0, 1);
    REPEAT(400000) count(n, a, 20 * (round % 4), out + round % 4);
    SHOW(out, 4);
}
