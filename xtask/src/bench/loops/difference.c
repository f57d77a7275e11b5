#include "common.h"

KERNEL difference(int n, const uint8_t *a, const uint8_t *b, uint32_t *out) {
    uint32_t sum = 0;
    for (int i = 0; i < n; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
    *out = sum;
}

int main(void) {
    int n = size(10000);
    MAKE(uint8_t, a, n, 0, 256);
    MAKE(uint8_t, b, n, 0, 256);
    MAKE(uint32_t, out, 4, 0, 1);
    REPEAT(120000) difference(n, a, b, out + round % 4);
    SHOW(out, 4);
}
