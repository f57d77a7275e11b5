#include "common.h"

KERNEL extremes(int n, const int16_t *a, int16_t *out) {
    int16_t least = INT16_MAX, most = INT16_MIN;
    for (int i = 0; i < n; i++) {
        if (a[i] < least) least = a[i];
        if (a[i] > most) most = a[i];
    }
    out[0] = least, out[1] = most;
}

int main(void) {
    int n = size(8000);
    MAKE(int16_t, a, n, -9000, 30000);
    MAKE(int16_t, out, 8, 0, 1);
    REPEAT(500000) extremes(n, a, out + round % 4 * 2);
    SHOW(out, 8);
}
