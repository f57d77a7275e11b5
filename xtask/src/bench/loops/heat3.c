#include "common.h"

enum { N = 50 };
static float a[N][N][N], b[N][N][N];

KERNEL diffuse(float from[N][N][N], float to[N][N][N]) {
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            for (int k = 1; k < N - 1; k++)
                to[i][j][k] = 0.25f * from[i][j][k] + 0.125f * (from[i - 1][j][k] + from[i + 1][j][k] + from[i][j - 1][k] +
                                                                from[i][j + 1][k] + from[i][j][k - 1] + from[i][j][k + 1]);
}

int main(void) {
    float *all = &a[0][0][0], *other = &b[0][0][0];
    for (int i = 0; i < size(N * N * N); i++) all[i] = other[i] = 1 + next_random() % 9;
    REPEAT(1500) diffuse(a, b), diffuse(b, a);
    SHOW(all, N * N * N);
}
