/* What lies close to x86-64: assembly, alignment, and integers wider than a register. */
#include <string.h>
#include <tgmath.h>

#include "check.h"

static void assembly(void) {
    register long named __asm__("r10") = 42;
    long copy;
    __asm__ volatile("movq %%r10, %0" : "=a"(copy) : "r"(named));
    CHECK(copy == 42);

    int counter = 1, old = 5, step = 7;
    __asm__("xaddl %1, %0; addl %[step], %1" : "+m"(counter), "=&r"(old) : "1"(old), [step] "m"(step));
    CHECK(counter == 6 && old == 8);

    long whole = -1;
    __asm__("movl %k0, %k0; jmp .Lover%=; ud2; .Lover%=:" : "+r"(whole));
    CHECK(whole == 0xffffffff);

    double root;
    __asm__("sqrtsd %1, %0" : "=x"(root) : "x"(6.25));
    CHECK(root == 2.5);
}

static void alignment(void) {
    for (volatile int length = 1; length < 64; length += 16) {
        _Alignas(64) char array[length];
        volatile long address = (long)array;
        CHECK(address % 64 == 0);
    }
}

struct __attribute__((packed)) Straddling {
    unsigned low : 3;
    long long middle : 64;
    __int128 high : 70;
};

__attribute__((noinline)) static void advance(struct Straddling *it) {
    it->high = it->high * 2 + it->middle--;
}

__attribute__((noinline)) static unsigned exponent(long double number) {
    unsigned short parts[5];
    memcpy(parts, &number, sizeof parts);
    return parts[4];
}

int main(void) {
    assembly();
    alignment();

    struct Straddling it = {5, -3, (__int128)1 << 66};
    advance(&it);
    CHECK(it.low == 5 && it.middle == -4 && it.high == ((__int128)1 << 67) - 3);
    CHECK(exponent(-4) == 0xc001);

    CHECK(sizeof sqrt(4.f) == 4 && sizeof pow(2.f, 2) == 8 && sizeof fmax(1, 2.l) == 16);
    CHECK(sizeof fabs(CMPLXF(3, 4)) == 4 && fabs(CMPLXF(3, 4)) == 5 && cimag(sqrt(CMPLX(-4, 0))) == 2);
}
