#include <stdio.h>
#include <stdlib.h>

static int square(int x) { return x * x; }

int main(int count, char **arguments) {
    int sum = 0, last = count > 1 ? atoi(arguments[1]) : 1000;
    for (int i = 1; i <= last; i++)
        sum += square(i);
    printf("%d\n", sum);
}
