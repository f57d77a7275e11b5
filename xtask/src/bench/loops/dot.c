#include "common.h"

KERNEL dot(int n, const int32_t *a, const int32_t *b, int32_t *out) {
    int32_t sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    *out = sum;
}

int main(void) {
    int n = size(3000);
    MAKE(int32_t, a, n, -9, 30);
    MAKE(int32_t, b, n, -9, 30);
    MAKE(int32_t, out, 4, 0, 1);
    REPEAT(500000) dot(n, a, b, out + round % 4);
    SHOW(out, 4);
}
