// Atomic functions. All are relaxed. The scope is the device, or with a suffix the block or the system.

#define RELAXED 0
#define SYSTEM_SCOPE 0
#define DEVICE_SCOPE 1
#define BLOCK_SCOPE 2

#define EACH_SCOPE(F, name, ...) \
    F(name, DEVICE_SCOPE, __VA_ARGS__) \
    F(name##_block, BLOCK_SCOPE, __VA_ARGS__) \
    F(name##_system, SYSTEM_SCOPE, __VA_ARGS__)

#define UPDATE(name, scope, T, operation) \
    T name(T *address, T value) { return __scoped_atomic_##operation(address, value, RELAXED, scope); }

#define UPDATE_INTEGERS(name, operation) \
    EACH_SCOPE(UPDATE, name, int, operation) \
    EACH_SCOPE(UPDATE, name, U32, operation) \
    EACH_SCOPE(UPDATE, name, U64, operation)

#define UPDATE_SIGNED_TOO(name, operation) UPDATE_INTEGERS(name, operation) EACH_SCOPE(UPDATE, name, S64, operation)

UPDATE_INTEGERS(atomicAdd, fetch_add)
EACH_SCOPE(UPDATE, atomicAdd, float, fetch_add)
EACH_SCOPE(UPDATE, atomicAdd, double, fetch_add)
EACH_SCOPE(UPDATE, atomicSub, int, fetch_sub)
EACH_SCOPE(UPDATE, atomicSub, U32, fetch_sub)
UPDATE_SIGNED_TOO(atomicMin, fetch_min)
UPDATE_SIGNED_TOO(atomicMax, fetch_max)
UPDATE_SIGNED_TOO(atomicAnd, fetch_and)
UPDATE_SIGNED_TOO(atomicOr, fetch_or)
UPDATE_SIGNED_TOO(atomicXor, fetch_xor)
UPDATE_INTEGERS(atomicExch, exchange_n)

#define EXCHANGE(name, scope, T) \
    T name(T *address, T value) { return BITS(T, name((U32 *)address, BITS(U32, value))); }

EACH_SCOPE(EXCHANGE, atomicExch, float)

#define COMPARE_AND_SWAP(name, scope, T) \
    T name(T *address, T expected, T value) { \
        __scoped_atomic_compare_exchange_n(address, &expected, value, false, RELAXED, RELAXED, scope); \
        return expected; \
    }

EACH_SCOPE(COMPARE_AND_SWAP, atomicCAS, int)
EACH_SCOPE(COMPARE_AND_SWAP, atomicCAS, U32)
EACH_SCOPE(COMPARE_AND_SWAP, atomicCAS, U64)
COMPARE_AND_SWAP(atomicCAS, DEVICE_SCOPE, U16)

#define WRAP_AROUND(name, operation) \
    U32 name(U32 *address, U32 last) NVVM("atomic.load." operation ".32.p0"); \
    U32 name##_block(U32 *address, U32 last) NVVM("atomic." operation ".gen.i.cta.i32.p0"); \
    U32 name##_system(U32 *address, U32 last) NVVM("atomic." operation ".gen.i.sys.i32.p0");

WRAP_AROUND(atomicInc, "inc")
WRAP_AROUND(atomicDec, "dec")

// From sm_90, and only on global memory.
#define ADD_VECTORS(name, scope) \
    float2 name(float2 *address, float2 v) { \
        asm volatile("atom" scope ".add.v2.f32 {%0, %1}, [%2], {%3, %4};" \
                     : "=f"(v.x), "=f"(v.y) : "l"(address), "f"(v.x), "f"(v.y) : "memory"); \
        return v; \
    } \
    float4 name(float4 *address, float4 v) { \
        asm volatile("atom" scope ".add.v4.f32 {%0, %1, %2, %3}, [%4], {%5, %6, %7, %8};" \
                     : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) \
                     : "l"(address), "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w) : "memory"); \
        return v; \
    }

ADD_VECTORS(atomicAdd, "")
ADD_VECTORS(atomicAdd_block, ".cta")
ADD_VECTORS(atomicAdd_system, ".sys")
