/* What the C library's headers do for an optimizing compiler, and the compiler's own cpuid.h. */
#define _GNU_SOURCE
#define _FORTIFY_SOURCE 2
#include <arpa/inet.h>
#include <cpuid.h>
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <wchar.h>

#include "check.h"

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void library(void) {
    int letter = OPAQUE('a'), sorted[] = {1, 3, 5};
    CHECK(toupper(letter++) == 'A' && tolower('Q') == 'q' && letter == 'b' && (OPAQUE(&toupper))('b') == 'B');
    CHECK(atoi("12") == 12 && atof("0.5") == 0.5 && strtoimax("7", 0, 10) == 7);
    CHECK(btowc(OPAQUE('x')) == L'x' && wctob(OPAQUE(L'y')) == 'y' && mbrlen("z", 1, 0) == 1);
    CHECK(bsearch(&(int){5}, sorted, 3, sizeof(int), compare) == &sorted[2]);
    CHECK(htonl(OPAQUE(1)) == 1 << 24 && ntohs(2) == 512 && minor(makedev(3, 4)) == 4);
    CHECK(pthread_equal(pthread_self(), pthread_self()));

    char text[8] = "ab";
    FILE *file = fmemopen(text, 2, "r");
    CHECK(getc_unlocked(file) == 'a' && fread_unlocked(text + 4, 1, 1, file) == 1 && text[4] == 'b');
    CHECK(getc_unlocked(file) == EOF && feof_unlocked(file));
    CHECK(read(open("/dev/zero", O_RDONLY), text, OPAQUE(3)) == 3 && snprintf(text, sizeof text, "%d", 42) == 2);
}

static void processor(void) {
    unsigned a, b, c, d, signature;
    int words[4];
    CHECK(__get_cpuid(1, &a, &b, &c, &d) && (d & bit_SSE2) && !__get_cpuid_count(0x7fffffff, 0, &a, &b, &c, &d));
    __cpuid(0, a, b, c, d);
    __cpuidex(words, 0, 0);
    CHECK(__get_cpuid_max(0, &signature) == a && signature == b && words[2] == c);
    CHECK(memcmp((unsigned[]){signature_AMD_ebx, signature_AMD_edx, signature_AMD_ecx}, "AuthenticAMD", 12) == 0);
}

int main(void) { library(), processor(); }
