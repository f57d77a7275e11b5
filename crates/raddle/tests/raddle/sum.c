static int square(int x) { return x * x; }
int sum(int n) { int s = 0; for (int i = 0; i < n; i++) s += square(i); return n < 0 ? square(n) : s; }
int main(void) { return 0 ? square(1) : sum(1000) == 0; }
