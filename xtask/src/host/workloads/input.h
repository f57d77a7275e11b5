// What the compressors' workloads share: a real file, and a report on one round trip.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 32 << 20 };

static char text[ROOM], packed[ROOM], unpacked[ROOM];
static long size;

// Reads up to so many bytes.
static void read_text(const char *path, long most) {
    FILE *file = fopen(path, "rb");
    if (!file || (size = fread(text, 1, most, file)) == 0)
        exit(2);
    fclose(file);
}

static void report(const char *method, int level, long packed_size, long unpacked_size) {
    unsigned hash = 0;
    for (long at = 0; at < packed_size; at += 61)
        hash = hash * 31 + (unsigned char)packed[at];
    printf("%s %d: %ld bytes, hash %08x\n", method, level, packed_size, hash);
    if (unpacked_size != size || memcmp(text, unpacked, size) != 0)
        exit(1);
    memset(unpacked, 0, size);
}
