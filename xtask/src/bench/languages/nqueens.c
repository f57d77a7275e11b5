#include <stdio.h>
static int safe(long *columns, long row, long column) {
    for (long above = 0; above != row; above++) {
        long apart = columns[above] - column, distance = row - above;
        if (apart == 0 || apart == distance || apart == -distance) return 0;
    }
    return 1;
}
static long place(long *columns, long n, long row) {
    if (row == n) return 1;
    long found = 0;
    for (long column = 0; column != n; column++)
        if (safe(columns, row, column)) columns[row] = column, found += place(columns, n, row + 1);
    return found;
}
int main(void) { printf("%ld\n", place((long[12]){0}, 12, 0)); }
