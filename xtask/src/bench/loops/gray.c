#include "common.h"

KERNEL gray(int n, const uint8_t *rgb, uint8_t *out) {
    for (int i = 0; i < n; i++) out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

int main(void) {
    int n = size(100000);
    MAKE(uint8_t, rgb, 3 * n, 0, 256);
    MAKE(uint8_t, out, n, 0, 1);
    REPEAT(4000) gray(n, rgb, out);
    SHOW(out, n);
}
