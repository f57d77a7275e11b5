/* The attribute `cleanup`, on every way out of a scope. */
#include "check.h"

static char trace[64];

static void note(char letter) { trace[strlen(trace)] = letter; }
static void done(const char *letter) { note(*letter); }

static int has_run(const char *expected) {
    int agrees = strcmp(trace, expected) == 0;
    memset(trace, 0, sizeof trace);
    return agrees;
}

#define GUARD(name) __attribute__((cleanup(done))) char name = #name[0]

static void blocks(void) {
    GUARD(a), b = 'b';
    {
        const char c __attribute__((__cleanup__(done))) = 'c';
        note('.');
    }
    note('.');
}

static void loops(void) {
    GUARD(a);
    for (GUARD(i); i < 'm'; i++) {
        GUARD(b);
        if (i == 'i') continue;
        switch (i) {
        case 'j': {
            GUARD(c);
            break;
        }
        default: {
            GUARD(d);
            if (i == 'k') continue;
        }
        }
        if (i == 'l') break;
        note('.');
    }
    do {
        GUARD(e);
        break;
    } while (1);
}

static void jumps(int count) {
    GUARD(a);
again:;
    GUARD(b);
    {
        GUARD(c);
        if (count == 2) goto within;
        note('.');
    within:
        if (count-- > 0) goto again;
        GUARD(d);
        goto out;
    }
out:
    note('!');
}

static void jump_past(void) {
    goto inside;
    GUARD(a);
inside:
    a = 'z';
}

static void computed(int index) {
    GUARD(a);
    static void *const labels[] = {&&first, &&second};
    goto *labels[index];
first:
    note('1');
second:
    note('2');
}

struct small { int x, y; };
struct large { long x[8]; };

static void clear_int(int *value) { *value = 0; }
static struct large clear_small(struct small *value) { return (struct large){{value->x = 0}}; }
static void clear_large(void *value) { memset(value, 0, sizeof(struct large)); }
static void clear_pointer(int **pointer) { **pointer = 0; }
static void read_array(void *array) { note(*(char *)array); }

static int scalar(void) {
    int value __attribute__((cleanup(clear_int))) = 7;
    return value;
}

static struct small small(void) {
    __attribute__((cleanup(clear_small))) struct small value = {1, 2};
    return value;
}

static struct large large(struct large *from) {
    __attribute__((cleanup(clear_large))) struct large value = *from;
    return value;
}

static int through(int *target) {
    int *__attribute__((cleanup(clear_pointer))) pointer = target;
    return *pointer + 1;
}

static int early(void) {
    GUARD(a);
    return 1 + ({ GUARD(b); if (OPAQUE(1)) return note('r'), 5; 2; });
}

static void arrays(int length) {
    for (int round = 0; round < 100000; round++) {
        {
            char room[length];
            room[OPAQUE(0)] = 1;
            if (OPAQUE(room[0])) goto next;
        }
    next:;
    }
    char array[length] __attribute__((cleanup(read_array)));
    array[0] = 'v';
    return;
    char unreached[length] __attribute__((cleanup(read_array)));
}

int main(void) {
    CHECK((blocks(), has_run(".c.ba")));
    CHECK((loops(), has_run("bc.bdbdblea")));
    CHECK((jumps(2), has_run("cb.cb.dc!ba")));
    CHECK((jump_past(), has_run("z")));
    CHECK((computed(OPAQUE(1)), has_run("2a")));
    CHECK(scalar() == 7 && small().x == 1 && large(&(struct large){{3}}).x[0] == 3);
    int target = 4;
    CHECK(through(&target) == 5 && target == 0);
    CHECK(early() == 5 && has_run("rba"));
    CHECK(({ __attribute__((cleanup(clear_small))) struct small value = {8, 9}; value; }).x == 8);
    CHECK((arrays(OPAQUE(4096)), has_run("v")));
}
