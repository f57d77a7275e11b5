// Compresses and expands a text at each of zlib's levels.

#include "sample.h"
#include "zlib.h"

int main(void) {
    make_sample();
    printf("crc %08lx, adler %08lx\n", crc32(0, (Bytef *)sample, SIZE), adler32(1, (Bytef *)sample, SIZE));
    for (int level = 0; level <= 9; level++) {
        uLongf size = ROOM, back = SIZE;
        if (compress2((Bytef *)packed, &size, (Bytef *)sample, SIZE, level) != Z_OK ||
            uncompress((Bytef *)unpacked, &back, (Bytef *)packed, size) != Z_OK || !report("deflate", level, size, back))
            return 1;
    }
}
