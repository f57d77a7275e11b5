#include "common.h"

KERNEL threshold(int n, const uint8_t *in, uint8_t low, uint8_t high, uint8_t *out) {
    for (int i = 0; i < n; i++) {
        if (in[i] < low) out[i] = 0;
        else if (in[i] > high) out[i] = 255;
        else out[i] = in[i];
    }
}

int main(void) {
    int n = size(100000);
    MAKE(uint8_t, in, n, 0, 256);
    MAKE(uint8_t, out, n, 0, 1);
    REPEAT(25000) threshold(n, in, 40 + round % 8, 200, out);
    SHOW(out, n);
}
