#include "common.h"

KERNEL blur(int w, int h, const uint8_t *in, uint8_t *out) {
    for (int y = 1; y < h - 1; y++) {
        const uint8_t *up = in + (y - 1) * w, *row = up + w, *down = row + w;
        for (int x = 1; x < w - 1; x++)
            out[y * w + x] =
                (up[x - 1] + up[x] + up[x + 1] + row[x - 1] + row[x] + row[x + 1] + down[x - 1] + down[x] + down[x + 1]) / 9;
    }
}

int main(void) {
    int w = size(640), h = size(480);
    MAKE(uint8_t, in, w * h, 0, 256);
    MAKE(uint8_t, out, w * h, 0, 1);
    REPEAT(1200) blur(w, h, in, out);
    SHOW(out, w * h);
}
