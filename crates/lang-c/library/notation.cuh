// The library behind the CUDA headers. Its files are read as one text, in the order of `src/cuda/headers.rs`.
//
// The parser finds a declaration by its name and reads it only when a program uses that name. So each declares one
// name, and none depends on a predefined macro. Every function is a device function and is always inlined. Macros are
// private to the library, and other private names start with `__raddle_`.

#define U8 unsigned char
#define U16 unsigned short
#define U32 unsigned
#define ULONG unsigned long
#define S64 long long
#define U64 unsigned long long
#define SIZE unsigned long

#define BITS(T, value) __builtin_bit_cast(T, value)

// What a function without a body stands for: an operation of the IR, an intrinsic, or a function of libdevice.
#define LLVM(name) __asm__("llvm." name)
#define NVVM(name) __asm__("llvm.nvvm." name)
#define LIBDEVICE(name) __asm__("__nv_" #name)

// The directions of rounding, by CUDA's suffix and PTX's modifier.
#define EACH_DIRECTED(F, ...) F(_rz, "rz", __VA_ARGS__) F(_rd, "rm", __VA_ARGS__) F(_ru, "rp", __VA_ARGS__)
#define EACH_ROUNDING(F, ...) F(_rn, "rn", __VA_ARGS__) EACH_DIRECTED(F, __VA_ARGS__)
