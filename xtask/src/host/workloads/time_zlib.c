// Compresses a file at a fast level and at the default, and expands each a few times, as readers outnumber writers.

#include "input.h"
#include "zlib.h"

int main(int count, char **arguments) {
    read_text(arguments[1], ROOM);
    printf("crc %08lx\n", crc32(0, (Bytef *)text, size));
    for (int level = 1; level <= 6; level += 5) {
        uLongf length = ROOM, back = ROOM;
        if (compress2((Bytef *)packed, &length, (Bytef *)text, size, level) != Z_OK)
            return 1;
        for (int round = 0; round < 4; round++)
            if (uncompress((Bytef *)unpacked, &back, (Bytef *)packed, length) != Z_OK)
                return 1;
        report("deflate", level, length, back);
    }
}
