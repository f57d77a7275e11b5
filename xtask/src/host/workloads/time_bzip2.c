// Compresses a file in small and in large blocks, and expands it.

#include "bzlib.h"
#include "input.h"

int main(int count, char **arguments) {
    read_text(arguments[1], 4 << 20);
    for (int level = 1; level <= 9; level += 8) {
        unsigned length = ROOM, back = ROOM;
        if (BZ2_bzBuffToBuffCompress(packed, &length, text, size, level, 0, 0) != BZ_OK ||
            BZ2_bzBuffToBuffDecompress(unpacked, &back, packed, length, 0, 0) != BZ_OK)
            return 1;
        report("bzip2", level, length, back);
    }
}
