// Compresses and expands a text with bzip2, with both of its sorts and both of its decoders.

#include "bzlib.h"
#include "sample.h"

int main(void) {
    make_sample();
    for (int level = 1; level <= 3; level++) {
        unsigned size = ROOM, back = SIZE;
        int work = level == 1 ? 1 : 30, is_small = level == 2;
        if (BZ2_bzBuffToBuffCompress(packed, &size, sample, SIZE, level, 0, work) != BZ_OK ||
            BZ2_bzBuffToBuffDecompress(unpacked, &back, packed, size, is_small, 0) != BZ_OK ||
            !report("bzip2", level, size, back))
            return 1;
    }
}
