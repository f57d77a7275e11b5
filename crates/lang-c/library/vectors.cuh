// The built-in types.

typedef unsigned long size_t;
typedef unsigned short char16_t;
typedef unsigned int char32_t;
typedef long ptrdiff_t;
typedef long clock_t;

// These let the signatures of host functions parse.
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef int cudaError_t;

#define VECTOR4(V, T, alignment) \
    struct __align__(alignment) V { T x, y, z, w; }; \
    V make_##V(T x, T y, T z, T w) { V v = {x, y, z, w}; return v; }

#define VECTORS(V, T, alignment2, alignment4) \
    struct V##1 { T x; }; \
    struct __align__(alignment2) V##2 { T x, y; }; \
    struct V##3 { T x, y, z; }; \
    V##1 make_##V##1(T x) { V##1 v = {x}; return v; } \
    V##2 make_##V##2(T x, T y) { V##2 v = {x, y}; return v; } \
    V##3 make_##V##3(T x, T y, T z) { V##3 v = {x, y, z}; return v; } \
    VECTOR4(V##4, T, alignment4)

#define WIDE_VECTORS(V, T) VECTORS(V, T, 16, 16) VECTOR4(V##4_16a, T, 16) VECTOR4(V##4_32a, T, 32)

VECTORS(char, signed char, 2, 4)
VECTORS(uchar, U8, 2, 4)
VECTORS(short, short, 4, 8)
VECTORS(ushort, U16, 4, 8)
VECTORS(int, int, 8, 16)
VECTORS(uint, U32, 8, 16)
VECTORS(float, float, 8, 16)
WIDE_VECTORS(long, long)
WIDE_VECTORS(ulong, ULONG)
WIDE_VECTORS(longlong, S64)
WIDE_VECTORS(ulonglong, U64)
WIDE_VECTORS(double, double)

struct dim3 {
    U32 x, y, z;
    constexpr dim3(U32 width = 1, U32 height = 1, U32 depth = 1) : x(width), y(height), z(depth) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    operator uint3() const { return make_uint3(x, y, z); }
};
