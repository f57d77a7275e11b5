// The types of <stdint.h>, as 64-bit Linux has them.

#define INTEGERS(name, T) typedef signed T int##name##_t; typedef unsigned T uint##name##_t;
#define SIZED(bits, T, Fast) INTEGERS(bits, T) INTEGERS(_least##bits, T) INTEGERS(_fast##bits, Fast)

SIZED(8, char, char)
SIZED(16, short, long)
SIZED(32, int, long)
SIZED(64, long, long)
INTEGERS(ptr, long)
INTEGERS(max, long)
