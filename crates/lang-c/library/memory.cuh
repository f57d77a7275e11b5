// What device code has of the C library, accesses with cache hints, and address spaces.

extern "C" int printf(const char *format, ...);
extern "C" void *malloc(SIZE size);
extern "C" void free(void *memory);
extern "C" void __assertfail(const char *message, const char *file, U32 line, const char *function, SIZE char_size);

void *__builtin_memcpy(void *, const void *, SIZE) __asm__("memcpy");
void *__builtin_memset(void *, int, SIZE) __asm__("memset");
void *memcpy(void *to, const void *from, SIZE size) { __builtin_memcpy(to, from, size); return to; }
void *memset(void *to, int byte, SIZE size) { __builtin_memset(to, byte, size); return to; }

// A hinted access moves bits, whatever their type. A pointer to an array of as many bytes picks the instruction.

#define BYTES(pointer, size) const char (*pointer)[size]

typedef U32 __raddle_four_words __attribute__((vector_size(16)));

#define READ_ONLY(Word, size, type) \
    Word __raddle_ldg(BYTES(address, size), int alignment) NVVM("ldg.global.i." type ".p0");

READ_ONLY(U8, 1, "i8")
READ_ONLY(U16, 2, "i16")
READ_ONLY(U32, 4, "i32")
READ_ONLY(U64, 8, "i64")
READ_ONLY(__raddle_four_words, 16, "v4i32")

template <typename T> T __ldg(const T *address) {
    return BITS(T, __raddle_ldg((BYTES(, sizeof(T)))address, sizeof(T)));
}

#define LOAD_WORD(hint, Word, Register, size, type, constraint) \
    Word __raddle_ld##hint(BYTES(address, size)) { \
        Register word; \
        asm volatile("ld.global." #hint type " %0, [%1];" : "=" constraint(word) : "l"(address) : "memory"); \
        return word; \
    }

#define STORE_WORD(hint, Word, Register, size, type, constraint) \
    void __raddle_st##hint(BYTES(address, size), const void *value) { \
        Word word; \
        __builtin_memcpy(&word, value, size); \
        asm volatile("st.global." #hint type " [%0], %1;" : : "l"(address), constraint((Register)word) : "memory"); \
    }

#define EACH_WORD(F, hint) \
    F(hint, U8, U32, 1, ".u8", "r") \
    F(hint, U16, U16, 2, ".b16", "h") \
    F(hint, U32, U32, 4, ".b32", "r") \
    F(hint, U64, U64, 8, ".b64", "l")

#define LOAD(hint) \
    EACH_WORD(LOAD_WORD, hint) \
    uint4 __raddle_ld##hint(BYTES(address, 16)) { \
        uint4 v; \
        asm volatile("ld.global." #hint ".v4.b32 {%0, %1, %2, %3}, [%4];" \
                     : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(address) : "memory"); \
        return v; \
    } \
    template <typename T> T __ld##hint(const T *address) { \
        return BITS(T, __raddle_ld##hint((BYTES(, sizeof(T)))address)); \
    }

#define STORE(hint) \
    EACH_WORD(STORE_WORD, hint) \
    void __raddle_st##hint(BYTES(address, 16), const void *value) { \
        uint4 v; \
        __builtin_memcpy(&v, value, 16); \
        asm volatile("st.global." #hint ".v4.b32 [%0], {%1, %2, %3, %4};" \
                     : : "l"(address), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w) : "memory"); \
    } \
    template <typename T, typename Value> void __st##hint(T *address, Value value) { \
        T converted = value; \
        __raddle_st##hint((BYTES(, sizeof(T)))address, &converted); \
    }

LOAD(ca)
LOAD(cg)
LOAD(cs)
LOAD(lu)
LOAD(cv)
STORE(wb)
STORE(cg)
STORE(cs)
STORE(wt)

// Address spaces.

#define SPACE(test, name, space) \
    bool __raddle_is_##name(const void *) NVVM("isspacep." space); \
    U32 test(const void *pointer) { return __raddle_is_##name(pointer); } \
    SIZE __cvta_generic_to_##name(const void *pointer) { \
        SIZE address; \
        asm("cvta.to." space ".u64 %0, %1;" : "=l"(address) : "l"(pointer)); \
        return address; \
    } \
    void *__cvta_##name##_to_generic(SIZE address) { \
        void *pointer; \
        asm("cvta." space ".u64 %0, %1;" : "=l"(pointer) : "l"(address)); \
        return pointer; \
    }

SPACE(__isGlobal, global, "global")
SPACE(__isShared, shared, "shared")
SPACE(__isConstant, constant, "const")
SPACE(__isLocal, local, "local")
