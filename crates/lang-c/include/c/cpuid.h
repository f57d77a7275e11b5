/* Asks the processor what it has. The names are those that gcc and clang use. */
#ifndef __RADDLE_CPUID_H
#define __RADDLE_CPUID_H

#define __cpuid_count(leaf, subleaf, a, b, c, d) \
    __asm__ __volatile__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "0"(leaf), "2"(subleaf))
#define __cpuid(leaf, a, b, c, d) __cpuid_count(leaf, 0, a, b, c, d)

/* The last leaf of the range that starts at 0 or at 0x80000000. */
static __inline__ unsigned __get_cpuid_max(unsigned __range, unsigned *__signature) {
    unsigned __words[4];
    __cpuid(__range, __words[0], __words[1], __words[2], __words[3]);
    if (__signature) *__signature = __words[1];
    return __words[0];
}

/* These two give zero if there is no such leaf. */
static __inline__ int __get_cpuid_count(unsigned __leaf, unsigned __subleaf, unsigned *__a, unsigned *__b,
                                        unsigned *__c, unsigned *__d) {
    int __exists = __leaf <= __get_cpuid_max(__leaf >> 31 << 31, 0);
    if (__exists) __cpuid_count(__leaf, __subleaf, *__a, *__b, *__c, *__d);
    return __exists;
}

static __inline__ int __get_cpuid(unsigned __leaf, unsigned *__a, unsigned *__b, unsigned *__c, unsigned *__d) {
    return __get_cpuid_count(__leaf, 0, __a, __b, __c, __d);
}

static __inline__ void __cpuidex(int __words[4], int __leaf, int __subleaf) {
    __cpuid_count(__leaf, __subleaf, __words[0], __words[1], __words[2], __words[3]);
}

/* Leaf 0: "GenuineIntel", "AuthenticAMD" and "CentaurHauls". */
#define signature_INTEL_ebx 0x756e6547
#define signature_INTEL_edx 0x49656e69
#define signature_INTEL_ecx 0x6c65746e
#define signature_AMD_ebx 0x68747541
#define signature_AMD_edx 0x69746e65
#define signature_AMD_ecx 0x444d4163
#define signature_CENTAUR_ebx 0x746e6543
#define signature_CENTAUR_edx 0x48727561
#define signature_CENTAUR_ecx 0x736c7561

/* Leaf 1, ecx. */
#define bit_SSE3 (1u << 0)
#define bit_PCLMUL (1u << 1)
#define bit_SSSE3 (1u << 9)
#define bit_FMA (1u << 12)
#define bit_CMPXCHG16B (1u << 13)
#define bit_SSE4_1 (1u << 19)
#define bit_SSE4_2 (1u << 20)
#define bit_MOVBE (1u << 22)
#define bit_POPCNT (1u << 23)
#define bit_AES (1u << 25)
#define bit_XSAVE (1u << 26)
#define bit_OSXSAVE (1u << 27)
#define bit_AVX (1u << 28)
#define bit_F16C (1u << 29)
#define bit_RDRND (1u << 30)

/* Leaf 1, edx. */
#define bit_CMPXCHG8B (1u << 8)
#define bit_CMOV (1u << 15)
#define bit_MMX (1u << 23)
#define bit_FXSAVE (1u << 24)
#define bit_SSE (1u << 25)
#define bit_SSE2 (1u << 26)

/* Leaf 7, ebx. */
#define bit_FSGSBASE (1u << 0)
#define bit_SGX (1u << 2)
#define bit_BMI (1u << 3)
#define bit_HLE (1u << 4)
#define bit_AVX2 (1u << 5)
#define bit_BMI2 (1u << 8)
#define bit_RTM (1u << 11)
#define bit_AVX512F (1u << 16)
#define bit_AVX512DQ (1u << 17)
#define bit_RDSEED (1u << 18)
#define bit_ADX (1u << 19)
#define bit_AVX512IFMA (1u << 21)
#define bit_CLFLUSHOPT (1u << 23)
#define bit_CLWB (1u << 24)
#define bit_AVX512PF (1u << 26)
#define bit_AVX512ER (1u << 27)
#define bit_AVX512CD (1u << 28)
#define bit_SHA (1u << 29)
#define bit_AVX512BW (1u << 30)
#define bit_AVX512VL (1u << 31)

/* Leaf 7, ecx. */
#define bit_AVX512VBMI (1u << 1)
#define bit_PKU (1u << 3)
#define bit_OSPKE (1u << 4)
#define bit_WAITPKG (1u << 5)
#define bit_AVX512VBMI2 (1u << 6)
#define bit_SHSTK (1u << 7)
#define bit_GFNI (1u << 8)
#define bit_VAES (1u << 9)
#define bit_VPCLMULQDQ (1u << 10)
#define bit_AVX512VNNI (1u << 11)
#define bit_AVX512BITALG (1u << 12)
#define bit_AVX512VPOPCNTDQ (1u << 14)
#define bit_RDPID (1u << 22)
#define bit_MOVDIRI (1u << 27)
#define bit_MOVDIR64B (1u << 28)

/* Leaf 7, edx. */
#define bit_AVX512VP2INTERSECT (1u << 8)
#define bit_SERIALIZE (1u << 14)
#define bit_IBT (1u << 20)
#define bit_AMX_BF16 (1u << 22)
#define bit_AVX512FP16 (1u << 23)
#define bit_AMX_TILE (1u << 24)
#define bit_AMX_INT8 (1u << 25)

/* Leaf 7 with subleaf 1, eax. */
#define bit_AVXVNNI (1u << 4)
#define bit_AVX512BF16 (1u << 5)

/* Leaf 13 with subleaf 1, eax. */
#define bit_XSAVEOPT (1u << 0)
#define bit_XSAVEC (1u << 1)
#define bit_XSAVES (1u << 3)

/* Leaf 0x80000001, ecx. */
#define bit_LAHF_LM (1u << 0)
#define bit_ABM (1u << 5)
#define bit_LZCNT (1u << 5)
#define bit_SSE4a (1u << 6)
#define bit_PRFCHW (1u << 8)
#define bit_XOP (1u << 11)
#define bit_LWP (1u << 15)
#define bit_FMA4 (1u << 16)
#define bit_TBM (1u << 21)
#define bit_MWAITX (1u << 29)

/* Leaf 0x80000001, edx. */
#define bit_MMXEXT (1u << 22)
#define bit_LM (1u << 29)
#define bit_3DNOWP (1u << 30)
#define bit_3DNOW (1u << 31)

#endif
