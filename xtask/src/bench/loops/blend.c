#include "common.h"

KERNEL blend(int n, const uint8_t *front, const uint8_t *alpha, uint8_t *back) {
    for (int i = 0; i < n; i++) back[i] = (front[i] * alpha[i] + back[i] * (255 - alpha[i])) >> 8;
}

int main(void) {
    int n = size(100000);
    MAKE(uint8_t, front, n, 0, 256);
    MAKE(uint8_t, alpha, n, 0, 256);
    MAKE(uint8_t, back, n, 0, 256);
    REPEAT(12000) blend(n, front, alpha, back);
    SHOW(back, n);
}
