#include "check.h"
#include <setjmp.h>

static int calls;
static int counted(int value) { return calls++, value; }

static void short_circuits(void) {
    CHECK((counted(0) && counted(1)) == 0 && calls == 1);
    CHECK((counted(0) || counted(2)) == 1 && calls == 3);
    CHECK((counted(4) ?: counted(5)) == 4 && calls == 4);
    CHECK(sizeof counted(1) == 4 && _Generic(counted(1), int: 1, long: counted(2)) && calls == 4);
    CHECK(({ int sum = 0; for (int i = 0;; i++) { if (i == 4) break; sum += i; } sum; }) == 6);
}

static int classify(long value) {
    switch (value) {
        int skipped;
    case -5 ... 5: skipped = 1; return skipped;
    case 1000 ... 1L << 40: return 2;
    default: value = 0;
    case 'a': return value ? 3 : 4;
    }
}

static int unrolled(int count) {
    int steps = 0, rounds = (count + 2) / 3;
    switch (count % 3) {
    case 0: do { steps++;
    case 2:      steps++;
    case 1:      steps++; } while (--rounds);
    }
    return steps;
}

static int interpret(const char *program) {
    static void *const handlers[] = {&&end, &&add, &&twice};
    int value = 0;
    goto *handlers[*program++];
add: value++; goto *handlers[*program++];
twice: value *= 2; goto *handlers[*program++];
end: return value;
}

// A branch that a constant rules out still runs if a jump leads into it.
static int into_dead_code(int jumps) {
    int never = 0, result = 1;
    if (jumps) goto inside;
    if (never) { inside: result = 2; }
    return result;
}

static int pragmas(int flag) {
    int count = 0;
    if (flag)
#pragma unroll
        count++;
    return count;
}

static jmp_buf escape;
__attribute__((noinline)) static void leave(int value) { longjmp(escape, value); }

static int tries(void) {
    volatile int count = 0;
    if (setjmp(escape) < 3) leave(++count);
    return count;
}

int main(void) {
    short_circuits();
    CHECK(classify(-5) == 1 && classify(1L << 40) == 2 && classify('a') == 3 && classify(6) == 4);
    CHECK(unrolled(7) == 7 && unrolled(OPAQUE(9)) == 9 && interpret("\1\2\1\2") == 6);
    CHECK(into_dead_code(OPAQUE(1)) == 2 && into_dead_code(0) == 1 && pragmas(OPAQUE(0)) == 0 && tries() == 3);
}
