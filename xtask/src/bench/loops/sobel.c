#include "common.h"

KERNEL edges(int w, int h, const uint8_t *in, uint8_t *out) {
    for (int y = 1; y < h - 1; y++) {
        const uint8_t *up = in + (y - 1) * w, *row = up + w, *down = row + w;
        for (int x = 1; x < w - 1; x++) {
            int across = up[x + 1] - up[x - 1] + 2 * (row[x + 1] - row[x - 1]) + down[x + 1] - down[x - 1];
            int along = down[x - 1] - up[x - 1] + 2 * (down[x] - up[x]) + down[x + 1] - up[x + 1];
            int strength = abs(across) + abs(along);
            out[y * w + x] = strength > 255 ? 255 : strength;
        }
    }
}

int main(void) {
    int w = size(640), h = size(480);
    MAKE(uint8_t, in, w * h, 0, 100);
    MAKE(uint8_t, out, w * h, 0, 1);
    REPEAT(800) edges(w, h, in, out);
    SHOW(out, w * h);
}
