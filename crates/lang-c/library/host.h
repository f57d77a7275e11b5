/* The builtins of C that are plain declarations. Each is parsed when its name is first used. */

#define SIZE unsigned long
/* Another name for a function of the C library. */
#define LIBC(result, name, ...) result __builtin_##name(__VA_ARGS__) __asm__(#name);
#define MATH_1(name) LIBC(double, name, double) LIBC(float, name##f, float) LIBC(long double, name##l, long double)
#define MATH_2(name) \
  LIBC(double, name, double, double) LIBC(float, name##f, float, float) LIBC(long double, name##l, long double, long double)
/* One for each floating-point type: with its suffix in C, in LLVM, and in a mangled name. */
#define FLOATS(each) each(float, f, f32, f, 0x1p-126f) each(double, , f64, d, 0x1p-1022) each(long double, l, f80, e, 0x1p-16382L)

typedef struct __va_list_tag { unsigned gp_offset, fp_offset; void *overflow_arg_area, *reg_save_area; } __builtin_va_list[1];
static inline __attribute__((always_inline)) void __builtin_va_copy(__builtin_va_list to, __builtin_va_list from) { *to = *from; }

void __builtin_trap(void) __asm__("llvm.trap") __attribute__((noreturn));
void __builtin_abort(void) __asm__("abort") __attribute__((noreturn));
void __builtin_exit(int) __asm__("exit") __attribute__((noreturn));
void *__builtin_return_address(unsigned) __asm__("llvm.returnaddress");
void *__builtin_frame_address(unsigned) __asm__("llvm.frameaddress.p0");
static inline void __sync_synchronize(void) { __asm__ volatile("mfence" ::: "memory"); }
static inline void __atomic_thread_fence(int order) { __sync_synchronize(); }
static inline void __atomic_signal_fence(int order) { __asm__ volatile("" ::: "memory"); }
static inline _Bool __atomic_test_and_set(volatile void *flag, int order) { return __atomic_exchange_n((volatile char *)flag, 1, 5); }
static inline void __atomic_clear(volatile void *flag, int order) { __atomic_store_n((volatile char *)flag, 0, 5); }
static inline _Bool __atomic_is_lock_free(SIZE size, const volatile void *object) { return size <= 8 && !(size & (size - 1)); }
static inline _Bool __atomic_always_lock_free(SIZE size, const volatile void *object) { return __atomic_is_lock_free(size, object); }

LIBC(void *, memcpy, void *, const void *, SIZE) LIBC(void *, memmove, void *, const void *, SIZE)
LIBC(void *, mempcpy, void *, const void *, SIZE) LIBC(void *, memset, void *, int, SIZE)
LIBC(int, memcmp, const void *, const void *, SIZE) LIBC(void *, memchr, const void *, int, SIZE) LIBC(void, bzero, void *, SIZE)
LIBC(SIZE, strlen, const char *) LIBC(SIZE, strnlen, const char *, SIZE) LIBC(char *, strdup, const char *)
LIBC(char *, strcpy, char *, const char *) LIBC(char *, stpcpy, char *, const char *) LIBC(char *, strcat, char *, const char *)
LIBC(char *, strncpy, char *, const char *, SIZE) LIBC(char *, strncat, char *, const char *, SIZE)
LIBC(int, strcmp, const char *, const char *) LIBC(int, strncmp, const char *, const char *, SIZE)
LIBC(char *, strchr, const char *, int) LIBC(char *, strrchr, const char *, int) LIBC(char *, strstr, const char *, const char *)
LIBC(SIZE, strspn, const char *, const char *) LIBC(SIZE, strcspn, const char *, const char *)
LIBC(void *, malloc, SIZE) LIBC(void *, calloc, SIZE, SIZE) LIBC(void *, realloc, void *, SIZE) LIBC(void, free, void *)
LIBC(void *, alloca, SIZE)
LIBC(int, printf, const char *, ...) LIBC(int, sprintf, char *, const char *, ...) LIBC(int, snprintf, char *, SIZE, const char *, ...)
LIBC(int, vsprintf, char *, const char *, __builtin_va_list) LIBC(int, vsnprintf, char *, SIZE, const char *, __builtin_va_list)
LIBC(int, fprintf, void *, const char *, ...) LIBC(int, puts, const char *) LIBC(int, putchar, int)

MATH_1(sqrt) MATH_1(cbrt) MATH_1(floor) MATH_1(ceil) MATH_1(trunc) MATH_1(round) MATH_1(rint) MATH_1(nearbyint)
MATH_1(sin) MATH_1(cos) MATH_1(tan) MATH_1(atan) MATH_1(exp) MATH_1(exp2) MATH_1(log) MATH_1(log2) MATH_1(log10)
MATH_2(pow) MATH_2(fmod) MATH_2(fmin) MATH_2(fmax) MATH_2(atan2) MATH_2(hypot) MATH_2(nextafter)
LIBC(double, ldexp, double, int) LIBC(double, frexp, double, int *) LIBC(double, modf, double, double *)

#define INLINE static inline __attribute__((always_inline))
#define PER_FLOAT(T, suffix, llvm, mangled, least) \
  T __builtin_fabs##suffix(T) __asm__("llvm.fabs." #llvm); \
  T __builtin_copysign##suffix(T, T) __asm__("llvm.copysign." #llvm); \
  INLINE T __builtin_creal##suffix(_Complex T z) { return __real__ z; } \
  INLINE T __builtin_cimag##suffix(_Complex T z) { return __imag__ z; } \
  INLINE _Complex T __builtin_conj##suffix(_Complex T z) { return ~z; } \
  INLINE int __builtin_isnan_##mangled(T x) { return x != x; } \
  INLINE int __builtin_isinf_##mangled(T x) { return __builtin_fabs##suffix(x) == __builtin_inf(); } \
  INLINE int __builtin_isinf_sign_##mangled(T x) { return (x == __builtin_inf()) - (x == -__builtin_inf()); } \
  INLINE int __builtin_isfinite_##mangled(T x) { return __builtin_fabs##suffix(x) < __builtin_inf(); } \
  INLINE int __builtin_isnormal_##mangled(T x) { return __builtin_isfinite(x) && __builtin_fabs##suffix(x) >= least; } \
  INLINE int __builtin_signbit_##mangled(T x) { return __builtin_copysign##suffix(1, x) < 0; } \
  INLINE int __builtin_fpclassify_##mangled(int nan, int infinite, int normal, int subnormal, int zero, T x) { \
    return x != x ? nan : __builtin_isinf(x) ? infinite : __builtin_isnormal(x) ? normal : x == 0 ? zero : subnormal; \
  }
FLOATS(PER_FLOAT)
INLINE int __builtin_signbitf(float x) { return __builtin_signbit(x); }
INLINE int __builtin_signbitl(long double x) { return __builtin_signbit(x); }
INLINE int __builtin_isinff(float x) { return __builtin_isinf(x); }
INLINE int __builtin_isinfl(long double x) { return __builtin_isinf(x); }

#define PER_INTEGER(T, suffix) \
  INLINE T __builtin_##suffix##abs(T x) { return x < 0 ? -(unsigned T)x : x; } \
  INLINE int __builtin_ffs##suffix(T x) { return x ? __builtin_ctz##suffix(x) + 1 : 0; } \
  INLINE int __builtin_parity##suffix(unsigned T x) { return __builtin_popcount##suffix(x) & 1; } \
  INLINE int __builtin_clrsb##suffix(T x) { return __builtin_clz##suffix(x < 0 ? ~x : x) - 1; }
PER_INTEGER(int, ) PER_INTEGER(long, l) PER_INTEGER(long long, ll)
