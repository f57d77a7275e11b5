// What the loop programs share. Their floats are small multiples of a power of two, or are printed with few digits, so
// that a fused multiplication changes no output.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) void
#define REPEAT(count) for (int round = 0; round < (count); round++)
// An array of numbers from `low` on.
#define MAKE(type, name, count, low, range)                                                                            \
    type *name = malloc((count) * sizeof(type));                                                                       \
    for (int at = 0; at < (count); at++) name[at] = (type)((low) + (int)(next_random() % (range)))
#define SHOW(name, count)                                                                                              \
    do {                                                                                                               \
        double total = 0;                                                                                              \
        for (int at = 0; at < (count); at++) total += (double)name[at] * (at % 7 + 1);                                 \
        printf("%.4g\n", total);                                                                                       \
    } while (0)

static uint32_t next_random(void) {
    static uint32_t state = 1;
    return (state = state * 1664525 + 1013904223) >> 8;
}

// Hides a size from the compiler.
static int size(int value) {
    volatile int hidden = value;
    return hidden;
}
