/* Takes the place of csmith's own header: a program becomes a kernel that stores its checksum. */

#include <float.h>
#include <limits.h>
#include <stdint.h>

#define STATIC static
#define FUNC_NAME(name) (safe_##name)
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#define fabs __builtin_fabs
#define fabsf __builtin_fabsf
#define ldexp __builtin_ldexp
#define ldexpf __builtin_ldexpf
#include <safe_math.h>

static uint64_t checksum;

static void observe(uint64_t value) { checksum = (checksum ^ checksum >> 29) * 0x9e3779b97f4a7c15 + value; }

#define transparent_crc(value, name, verbose) observe(value)
#define crc32_gentab()
#define platform_main_begin()
#define platform_main_end(crc, verbose)
#define printf(...)
#define main program

static int program(void);

__attribute__((nvptx_kernel)) void kernel(uint64_t *result) {
    program();
    *result = checksum;
}
