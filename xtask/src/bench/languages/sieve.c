#include <stdio.h>
#include <stdlib.h>
static long primes(long n) {
    unsigned char *struck = calloc(n, 1);
    long found = 0;
    for (long i = 2; i < n; i++)
        if (struck[i] == 0) {
            for (long j = i * i; j < n; j += i) struck[j] = 1;
            found++;
        }
    free(struck);
    return found;
}
int main(void) {
    long sum = 0;
    for (int turn = 0; turn < 100; turn++) sum += primes(1000000);
    printf("%ld\n", sum);
}
