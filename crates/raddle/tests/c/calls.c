#include "check.h"
#include <stdarg.h>
#include <stdlib.h>

struct mixed { char c; float f; double d; };
struct large { long a[5]; };
struct extended { long double x; };

__attribute__((noinline)) struct mixed swap(struct mixed m) { return (struct mixed){m.f, m.c, -m.d}; }
__attribute__((noinline)) struct large shift(struct large l) { l.a[4] = l.a[0]++; return l; }
__attribute__((noinline)) struct extended halve(struct extended e) { e.x /= 2; return e; }

static double total(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    double sum = 0;
    for (; *kinds; kinds++) {
        if (*kinds == 'i') sum += va_arg(copy, int);
        if (*kinds == 'd') sum += va_arg(copy, double);
        if (*kinds == 'x') sum += va_arg(copy, long double);
        if (*kinds == 'm') sum += va_arg(copy, struct mixed).d;
        if (*kinds == 'l') sum += va_arg(copy, struct large).a[4];
    }
    va_end(copy), va_end(list);
    return sum;
}

static void format(char *text, const char *pattern, ...) {
    va_list list;
    va_start(list, pattern);
    vsprintf(text, pattern, list);
    va_end(list);
}

static int old_style(c, f) char c; float f; { return c + f; }
static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int next(void) { static int count; return ++count; }
static int (*choose(void))(void) { return next; }

int main(void) {
    struct mixed m = swap((struct mixed){1, 2, 3});
    struct large l = {{6}};
    CHECK(m.c == 2 && m.f == 1 && m.d == -3 && shift(l).a[4] == 6 && l.a[0] == 6 && halve((struct extended){3}).x == 1.5);
    // The last structs find too few registers.
    CHECK(total("idxlmmmmmmi", 1, 2.0f, 4.0L, shift(l), m, m, m, m, m, m, (char)8) == 3);
    char text[32];
    format(text, "%d %.1f %s %Lg", 1, 2.0, "three", 4.0L);
    CHECK(!strcmp(text, "1 2.0 three 4"));
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof *numbers, compare);
    CHECK(numbers[0] == 1 && ldiv(OPAQUE(7), 2).rem == 1 && old_style(257, 1.5) == 2 && choose()() == 1 && (**next)() == 2);
}
