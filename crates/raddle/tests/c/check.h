// Each program prints the checks that fail, and so passes by printing nothing.

#include <stdio.h>
#include <string.h>

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : (void)printf("line %d: %s\n", __LINE__, #__VA_ARGS__))
#define HAS_TYPE(value, type) _Generic((value), type: 1, default: 0)

// A value that no compiler can know.
#define OPAQUE(value) ({ volatile __typeof__(value) held = (value); held; })
