#include "check.h"
#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>

struct bits { unsigned a : 3; int b : 5; unsigned : 0; long c : 40; _Bool d : 1; };
struct __attribute__((packed)) packed { char c; int i; short s[2]; };
#pragma pack(push, 2)
struct limited { char c; double d; };
#pragma pack(pop)
struct nested { int first; union { float f; struct { short low, high; }; }; char text[4]; };

static void layouts(void) {
    CHECK(sizeof(struct bits) == 16 && sizeof(struct packed) == 9 && offsetof(struct limited, d) == 2);
    CHECK(offsetof(struct nested, high) == 6 && (size_t)&((struct nested *)0)->text[1] == 9);
    alignas(64) char aligned;
    CHECK(OPAQUE((size_t)&aligned) % 64 == 0 && alignof(max_align_t) == 16);
    struct packed packed = {1, OPAQUE(2), {3, 4}};
    CHECK(memcmp(&packed, "\1\2\0\0\0\3\0\4", 9) == 0);
}

static void bit_fields(void) {
    struct bits bits = {7, -16, -1, 1};
    CHECK(++bits.a == 0 && (bits.b -= 1) == 15 && bits.c == -1 && bits.d && bits.a - 1 < 0);
    CHECK((bits.c = OPAQUE(1L << 39)) < 0 && bits.b == 15 && bits.d);
}

static int table[] = {[4] = 1, 2, [0 ... 2] = 9, [1] = 3};
static struct nested nest[2] = {{.high = 5, "ab"}, 6, 1.0f, "wxyz"};
static int *inside = &table[2] + 3, *literal = (int[]){7, 8};
static const char *words[] = {"a" "b", &"abc"[1]};
int tentative[];
int tentative[3];

static void initializers(void) {
    CHECK(sizeof table == 24 && table[0] == 9 && table[1] == 3 && table[3] == 0 && *inside == 2 && literal[1] == 8);
    CHECK(nest[0].low == 0 && nest[0].high == 5 && !strcmp(nest[0].text, "ab") && nest[1].high == 0x3f80);
    CHECK(!strcmp(words[0], "ab") && !strcmp(words[1], "bc") && sizeof tentative == 12);
    CHECK(sizeof L"ab" == 12 && u"\U0001F600"[1] == 0xde00 && "\u00e9"[0] == '\xc3' && 'ab' == 0x6162);
    for (int round = 0; round < 2; round++) {
        int *fresh = (int[3]){round};
        CHECK(fresh[0] == round && fresh[2] == 0);
        fresh[2] = 1;
    }
}

static int trace(int n, int matrix[n][n]) {
    int sum = 0;
    for (int (*row)[n] = matrix; row < matrix + n; row++) sum += (*row)[row - matrix];
    return sum;
}

static void variable_lengths(void) {
    int n = OPAQUE(3), matrix[n][n];
    typedef char row[n++];
    CHECK(sizeof matrix == 36 && sizeof(row) == 3 && n == 4);
    for (int i = 0; i < 9; i++) matrix[i / 3][i % 3] = i;
    CHECK(trace(3, matrix) == 12);
    // Were an array to outlive its round, this would overflow the stack.
    for (int round = 0; round < 1000; round++) {
        volatile char large[n << 16];
        large[0] = 1;
        if (round % 2) continue;
    }
}

static void atomics(void) {
    _Atomic int counter = 5;
    _Atomic double real = 1;
    int expected = 0;
    CHECK(counter++ == 5 && (counter *= 2) == 12 && (real /= 4) == 0.25 && atomic_fetch_sub(&counter, 2) == 12);
    CHECK(!atomic_compare_exchange_strong(&counter, &expected, 1) && expected == 10);
    CHECK(__sync_val_compare_and_swap(&expected, 10, 3) == 10 && __atomic_nand_fetch(&expected, 1, 5) == ~1);
}

__attribute__((noinline)) static int through_bytes(int *number, unsigned char *byte) {
    *number = 0, *byte = 1;
    return *number;
}

static void aliasing(void) {
    union { float f; unsigned u[1]; } pun = {.u = {0}};
    pun.f = OPAQUE(2.0f);
    int number;
    CHECK(pun.u[OPAQUE(0)] == 0x40000000 && through_bytes(&number, OPAQUE((unsigned char *)&number)) == 1);
}

#define AGAIN {[2] = {1, 2}, [0] = {5}, [2] = {3}}
#define OTHER {.whole = -1, .halves[1] = 2, .halves[0] = 1, .byte = 3}

static void overrides(void) {
    union mixed { int whole; short halves[2]; char byte; };
    static int lasting[3][2] = AGAIN;
    static union mixed fixed = OTHER, both = {.halves[1] = 2, .halves[0] = 1};
    int local[3][2] = AGAIN;
    union mixed own = OTHER;
    CHECK(!lasting[2][1] && !local[2][1] && fixed.whole == 3 && own.whole == 3 && both.whole == 0x20001);
}

int main(void) {
    layouts(), bit_fields(), initializers(), overrides(), variable_lengths(), atomics(), aliasing();
}
