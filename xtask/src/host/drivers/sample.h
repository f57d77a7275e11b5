// What the compressors' drivers share: seeded text that compresses, and a report on one round trip.

#include <stdio.h>
#include <string.h>

enum { SIZE = 300000, ROOM = 2 * SIZE };

static char sample[SIZE], packed[ROOM], unpacked[SIZE];

static void make_sample(void) {
    static const char *const words[] = {"warp ", "block ", "grid ", "lane ", "barrier\n", "0123456789", "\t", "aaaaaaaa"};
    unsigned state = 1;
    for (int at = 0; at < SIZE;) {
        state = state * 1664525 + 1013904223;
        if (state >> 28 == 0)
            sample[at++] = (char)(state >> 16);
        for (const char *letter = words[state >> 24 & 7]; *letter && at < SIZE; letter++)
            sample[at++] = *letter;
    }
}

// Returns whether the text came back.
static int report(const char *method, int level, long packed_size, long unpacked_size) {
    unsigned hash = 2166136261u;
    for (long at = 0; at < packed_size; at++)
        hash = (hash ^ (unsigned char)packed[at]) * 16777619;
    printf("%s %d: %ld bytes, hash %08x\n", method, level, packed_size, hash);
    int is_whole = unpacked_size == SIZE && memcmp(sample, unpacked, SIZE) == 0;
    memset(unpacked, 0, SIZE);
    return is_whole;
}
