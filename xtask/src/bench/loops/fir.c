#include "common.h"

KERNEL filter(int n, const float *in, const float *taps, float *out) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < 8; k++) sum += taps[k] * in[i + k];
        out[i] = sum;
    }
}

int main(void) {
    int n = size(3000);
    MAKE(float, in, n + 8, 0, 9);
    MAKE(float, taps, 8, 0, 4);
    MAKE(float, out, n, 0, 4);
    REPEAT(80000) filter(n, in, taps, out);
    SHOW(out, n);
}
